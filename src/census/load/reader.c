/* Opens a trace for reading, and looks up its records. */
#include "census/load/reader.h"

const char *reader_open(struct reader *reader, const char *path)
{
    const struct census_options *options = &reader->census->options;
    bool needs_history = options->keep_history || options->stretch.to_ns;
    const char *error =
        (needs_history ? trace_read_with_history : trace_read)(&reader->trace, path);
    if (error)
        return error;
    const struct trace *trace = &reader->trace;
    reader->memos = must(calloc(trace->successors.count + 1, sizeof *reader->memos));
    const struct trace_clock *clock = trace_first(trace, TRACE_CLOCK);
    if (clock)
        reader->clock = *clock;
    reader->history = intervals_read(trace, needs_history);
    return NULL;
}

void reader_close(struct reader *reader)
{
    free(reader->levels.items);
    index_free(&reader->cells);
    free(reader->memos);
    free(reader->pending_places.items);
    index_free(&reader->resources);
    index_free(&reader->scopes);
    index_free(&reader->devices);
    index_free(&reader->time_of_device);
    index_free(&reader->last_launch_of_thread);
    intervals_free(&reader->history);
    trace_free(&reader->trace);
}

void reader_spend_text(struct reader *reader, const char *text)
{
    if (reader->text_bytes > expansion_allowed(reader->trace.size))
        reader_spend(reader, UINT64_MAX);
    else if (text)
        reader->text_bytes += strlen(text);
}

const char *reader_text(struct reader *reader, trace_ref ref)
{
    const struct trace_string *string = trace_body(&reader->trace, ref, TRACE_STRING);
    if (!string)
        return NULL;
    struct memo *memo = memo_of(reader, string);
    if (!memo->made)
        memo->made = (void *)text_pool_add(&reader->census->texts, string->text);
    return memo->made;
}

const char *reader_name(struct reader *reader, trace_ref ref)
{
    const char *name = reader_text(reader, ref);
    return name ? name : text_pool_add(&reader->census->texts, "(unnamed)");
}

const struct trace_context *reader_phase(const struct reader *reader, trace_ref context)
{
    const struct trace_context *node = trace_body(&reader->trace, context, TRACE_CONTEXT);
    return node && node->kind == TRACE_CONTEXT_PHASE ? node : NULL;
}

/* The ranks of a job define their kernels in the same order, so the next kernel of the census is a
 * good guess. A right guess saves two lookups that would miss the CPU's cache. */
struct kernel *reader_kernel(struct reader *reader, trace_ref symbol)
{
    const kernel_list *kernels = &reader->census->kernels;
    const char *text = trace_text(&reader->trace, symbol);
    if (!text)
        return NULL;
    struct kernel *kernel =
        reader->next_kernel < kernels->count ? kernels->items[reader->next_kernel] : NULL;
    /* A backslash in the census's text may be an escape that stands for other bytes. */
    if (!kernel || strcmp(kernel->symbol, text) != 0 || strchr(text, '\\'))
        kernel = census_kernel(reader->census, reader_text(reader, symbol));
    reader->next_kernel = kernel->position + 1;
    return kernel;
}

struct kernel *reader_kernel_at(struct reader *reader, trace_ref kernel)
{
    const struct trace_kernel *record = trace_body(&reader->trace, kernel, TRACE_KERNEL);
    struct memo *memo = record ? memo_of(reader, record) : NULL;
    if (memo && !memo->kernel)
        memo->kernel = reader_kernel(reader, record->symbol);
    return memo ? memo->kernel : NULL;
}

struct variant *reader_variant(struct reader *reader, trace_ref ref)
{
    const struct trace_kernel *record = trace_body(&reader->trace, ref, TRACE_KERNEL);
    if (!record)
        return NULL;
    struct variant *variant = memo_of(reader, record)->made;
    struct kernel *kernel = variant ? NULL : reader_kernel(reader, record->symbol);
    if (kernel) {
        variant = NEW(struct variant);
        variant->kernel = kernel;
        variant->load = reader_made(reader, record->load, TRACE_LOAD);
        *APPEND(&reader->census->variants) = variant;
        memo_of(reader, record)->made = variant;
    }
    return variant;
}

const struct trace_cell *reader_cell(struct reader *reader, trace_ref ref)
{
    const struct trace *trace = &reader->trace;
    if (!reader->has_cells) {
        reader->has_cells = true;
        trace_each(block_ref, trace, TRACE_COUNTERS) {
            const struct trace_counters *block = trace_body(trace, block_ref, TRACE_COUNTERS);
            for (const struct trace_cell *cell = block->cells; cell < block->cells + block->count;
                 cell++)
                if (cell->subject)
                    SLOT(&reader->cells,
                         digest_of_number(((const char *)cell - trace->bytes) / TRACE_ALIGN))
                        ->pointer = (void *)cell;
        }
    }
    return index_pointer(&reader->cells, digest_of_number(ref));
}

const char *reader_device(const struct reader *reader, int32_t number)
{
    return index_pointer(&reader->devices, digest_of_number((uint32_t)number));
}

uint64_t reader_ns(const struct reader *reader, double ticks)
{
    double ns = ticks * reader->clock.ns_per_tick;
    return ns > 0 && ns < (double)(INT64_MAX / 2) ? (uint64_t)(ns + 0.5) : 0;
}

uint64_t reader_time(const struct reader *reader, uint64_t ticks)
{
    uint64_t ns = 0;
    if (ticks) {
        add_to(&ns, reader->clock.at_ns);
        add_to(&ns, reader_ns(reader, (double)ticks - (double)reader->clock.at_ticks));
    }
    return ns;
}
