/* Adds traces to a census, and completes it after the last one. */
#include "census/load/trace.h"

#include "census/load/calls.h"
#include "census/load/folding.h"
#include "census/load/frameworks.h"
#include "census/load/resources.h"
#include "census/load/samples.h"
#include "census/load/stages.h"
#include "names/distinguish.h"
#include "names/label.h"

#include <inttypes.h>

static enum ending ending_of(const struct trace *trace)
{
    if (trace->header.exited)
        return ENDED_EXIT;
    if (trace->liveness == TRACE_LIVENESS_UNKNOWN)
        return ENDED_UNKNOWN;
    return trace->liveness == TRACE_WRITER_ALIVE ? ENDED_RUNNING : ENDED_CUT_SHORT;
}

/* The same pid can appear on several machines and in several containers. */
static const char *tag_of(struct census *census, const struct process *process)
{
    uint64_t earlier = (*position_of(census, &census->processes, &process->record.pid,
                                     sizeof process->record.pid))++;
    char *tag = earlier ? text_format("%" PRIu32 "#%" PRIu64, process->record.pid, earlier + 1)
                        : text_format("%" PRIu32, process->record.pid);
    return text_pool_take(&census->texts, tag);
}

static const char *text_or(const char *text, const char *fallback)
{
    return text ? text : fallback;
}

static struct process *add_process(struct reader *reader, const struct trace_process *record)
{
    struct census *census = reader->census;
    struct process *process = NEW(struct process);
    *process = (struct process){
        .record = *record,
        .machine = text_or(reader_text(reader, record->host), ""),
        .command = text_or(reader_text(reader, record->command), ""),
        .program = basename(text_or(reader_text(reader, record->program), "program")),
        .position = census->processes.count,
        .ended = ending_of(&reader->trace),
        .exit_status = reader->trace.header.exit_status};
    process->tag = tag_of(census, process);
    const struct trace_run_command *typed = trace_first(&reader->trace, TRACE_RUN_COMMAND);
    process->run_command = typed ? reader_text(reader, typed->command) : NULL;
    *APPEND(&census->processes) = process;
    if (record->started_ns < census->started_ns)
        census->started_ns = record->started_ns;
    return process;
}

static void add_header(struct reader *reader)
{
    struct census *census = reader->census;
    const uint64_t *tallies = reader->trace.header.tallies;
    census->missing.gaps |= reader->trace.header.gaps;
    add_to(&census->totals.unloads, tallies[TRACE_TALLY_UNLOADS]);
    add_to(&census->totals.unbalanced_pops, tallies[TRACE_TALLY_UNBALANCED_POPS]);
    add_to(&census->missing.lost_events, tallies[TRACE_TALLY_LOST_EVENTS]);
    add_to(&census->missing.lost_calls, tallies[TRACE_TALLY_LOST_CALLS]);
    add_to(&census->missing.paused_launches, tallies[TRACE_TALLY_PAUSED_LAUNCHES]);
    add_to(&census->totals.loads, tallies[TRACE_TALLY_LOST_LOADS]);
    add_to(&census->totals.compiles, tallies[TRACE_TALLY_LOST_COMPILES]);
    add_to(&census->totals.failed_launches, tallies[TRACE_TALLY_LOST_FAILED_LAUNCHES]);
    add_to(&census->totals.graph_launches, tallies[TRACE_TALLY_LOST_REPLAYS]);
    add_to(&census->totals.captured, tallies[TRACE_TALLY_LOST_CAPTURES]);

    trace_each(ref, &reader->trace, TRACE_OVERWRITTEN) {
        const struct trace_overwritten *record = trace_body(&reader->trace, ref, TRACE_OVERWRITTEN);
        add_to(&census->missing.overwritten_events, record->events);
    }
    trace_each(ref, &reader->trace, TRACE_UNHOOKED) {
        const struct trace_unhooked *unhooked = trace_body(&reader->trace, ref, TRACE_UNHOOKED);
        const char *name = text_or(reader_text(reader, unhooked->name), "a function");
        char *version = unhooked->version
                            ? text_format(" for driver version %" PRIu32, unhooked->version)
                            : text_format("%s", "");
        census_note(census,
                    "The program was given %s%s, a variant or copy that kprof does not know. Calls "
                    "to it were not seen, so counts may be a lower bound.",
                    name, version);
        free(version);
    }
}

static void read_records(struct reader *reader)
{
    const struct census_options *options = &reader->census->options;
    fold_names(reader);
    read_frameworks(reader);
    read_rank_number(reader);
    read_core_dump(reader);
    read_last_state(reader);
    read_memory(reader);
    samples_remember_means(reader);
    if (options->keep_history && (reader->history.root || !options->history_is_optional))
        read_history(reader);
    if (options->stretch.to_ns)
        trace_cut_to(&reader->trace, &reader->history, options->stretch);
    reader->dangling |= reader->history.is_damaged;
    add_header(reader);
    read_wrappers(reader);
    read_devices(reader);
    if (!options->skips_counts) {
        read_compiles_and_loads(reader);
        read_resources(reader);
        read_counters(reader);
        read_gpu_times(reader);
        read_samples(reader);
    }
    read_wall_time(reader);
    read_rank(reader);
    read_collectives(reader);
    evidence_find_places(reader);
    find_main_variants(reader);
    if (options->merge_loads)
        merge_equal_loads(reader);
}

static void add_trace(struct reader *reader, const struct trace_process *record, const char *path)
{
    struct census *census = reader->census;
    const struct trace *trace = &reader->trace;
    /* The user may name the same trace twice, or name a copy of it. */
    const struct {
        struct trace_process record;
        struct digest machine;
    } identity = {*record, digest_of_text(text_or(trace_text(trace, record->host), ""))};
    if (!set_add(&census->scratch->seen, &identity, sizeof identity))
        return;
    census->scratch->bytes_read += trace->size;
    reader->program_path = text_or(trace_text(trace, record->program), "program");
    reader->process = add_process(reader, record);
    reader->process->path = must(strdup(path));
    reader->process->id = text_pool_take(
        &census->texts, text_format("%016" PRIx64, digest_of(&identity, sizeof identity, 0).high));
    read_records(reader);
    /* A running process may count things that it defined after we read its header. */
    if (trace->damaged || (reader->dangling && trace->liveness != TRACE_WRITER_ALIVE)) {
        census->exact = false;
        census_note(census, "%s is cut off or damaged; only what is whole in it is counted.", path);
    }
}

struct trace_error census_add_trace(struct census *census, const char *path,
                                    struct listener *listener)
{
    struct reader reader = {.census = census,
                            .listener = listener,
                            .first_build = census->builds.count,
                            .first_load = census->loads.count,
                            .first_variant = census->variants.count};
    struct trace_error error = {.message = reader_open(&reader, path)};
    if (error.message)
        return error;
    const struct trace_process *record = trace_first(&reader.trace, TRACE_PROCESS);
    error.message = record ? limits_check(&reader) : "cut off or damaged before its first record";
    if (!error.message) {
        add_trace(&reader, record, path);
        error.message = limits_exceeded(&reader);
        error.is_partly_added = error.message;
    }
    reader_close(&reader);
    return error;
}

static void label_kernels(struct census *census)
{
    size_t count = census->kernels.count;
    char **labels = must(calloc(count + 1, sizeof(char *)));
    const char **symbols = must(calloc(count + 1, sizeof(char *)));
    for (size_t i = 0; i < count; i++) {
        symbols[i] = census->kernels.items[i]->symbol;
        labels[i] = must(names_label(symbols[i]));
    }
    must(names_distinguish(labels, symbols, count) ? labels : NULL);
    for (size_t i = 0; i < count; i++) {
        census->kernels.items[i]->label = text_valid(labels[i]);
        free(labels[i]);
    }
    free(labels);
    free(symbols);
}

void census_identify_kernels(struct census *census)
{
    label_kernels(census);
    follow_compile_chains(census);
    kernels_attribute(census);
    vector_each(kernel, &census->kernels)
        if ((*kernel)->is_graph)
            (*kernel)->origin = "graph";
    vector_each(kernel, &census->kernels)
        (*kernel)->fused =
            index_pointer(&census->scratch->fused, digest_of_pointer((*kernel)->symbol));
}

void census_add_notes(struct census *census)
{
    wall_time_finish(census);
    memory_finish(census);
    history_finish(census);
    ranks_finish(census);
    collectives_finish(census);
    stories_finish(census);
    scope_finish(census);
    frameworks_finish(census);
    missing_notes_finish(census);
    notes_finish(census);
    if (!census->options.skips_counts)
        time_notes_finish(census);
}
