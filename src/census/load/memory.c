/* Reads the ledgers of device memory and pinned memory, and adds them up. */
#include "census/load/contexts.h"
#include "census/load/holder_growth.h"
#include "census/load/stages.h"
#include "census/load/words.h"
#include "names/origin.h"

#include <inttypes.h>

enum {
    MOST_LEDGERS = 256
};

static uint64_t bounded(uint64_t bytes)
{
    return bytes <= INT64_MAX ? bytes : 0;
}

static const char *library_of(struct reader *reader, trace_ref ref)
{
    const char *path = reader_text(reader, ref);
    const char *file = basename(!path ? "unknown" : *path ? path : reader->program_path);
    const char *name = names_is_cuda_library(file) ? names_library(file) : NULL;
    return text_pool_add(&reader->census->texts, name ?: author_of_object(reader, ref) ?: file);
}

static struct memory_info info_of(const struct reader *reader, const struct trace_memory_info *info)
{
    return (struct memory_info){reader_time(reader, info->ticks), bounded(info->used_bytes),
                                bounded(info->total_bytes), bounded(info->live_bytes)};
}

/* A framework that frees its cache after a failure may go on from that cache alone. */
static struct failed_allocation failure_of(struct reader *reader, const struct trace_ledger *record)
{
    const struct trace_failed_allocation *failure = &record->failure;
    const struct trace_ledger_state *moment = &record->at[TRACE_AT_FAILURE];
    uint64_t launch_ticks =
        index_number(&reader->last_launch_of_thread, digest_of_number(failure->tid));
    return (struct failed_allocation){thread_call_of(reader, failure->call,
                                                     (struct trace_thread){failure->tid, 0},
                                                     failure->site, moment->ticks),
                                      library_of(reader, failure->library),
                                      bounded(moment->number),
                                      bounded(failure->bytes),
                                      bounded(moment->live_bytes),
                                      info_of(reader, &record->info_at_failure),
                                      failure->was_followed || launch_ticks > moment->ticks};
}

/* Within a stretch, the history knows the live bytes only at the ends of its intervals. */
static void cut_to_stretch(struct reader *reader, const struct trace_ledger *record,
                           struct ledger *ledger)
{
    struct stretch stretch = reader->census->options.stretch;
    const uint64_t *words = (const uint64_t *)reader->trace.bytes;
    bool has_peak = stretch_includes(stretch, reader_time(reader, record->at[TRACE_AT_PEAK].ticks));
    uint64_t live = 0;
    uint64_t peak = 0;
    vector_each(interval, &reader->history.list) {
        uint64_t middle = interval->time.from_ns / 2 + interval->time.to_ns / 2;
        if (middle >= stretch.to_ns)
            break;
        for (struct growth_cursor at = growth_cursor_of(&interval->growths);
             growth_next(&at) && reader_spend(reader, 1);)
            live += at.growth.word == (size_t)(&record->allocated_bytes - words) ? at.growth.amount
                    : at.growth.word == (size_t)(&record->freed_bytes - words)   ? -at.growth.amount
                                                                                 : 0;
        if (interval + 1 == reader->history.list.items + reader->history.list.count)
            live = ledger->final_bytes;
        peak = middle < stretch.from_ns || bounded(live) > peak ? bounded(live) : peak;
    }
    bool was_gone =
        reader->process->ended != ENDED_RUNNING && reader->history.end_ns <= stretch.from_ns;
    ledger->live_bytes = was_gone ? 0 : bounded(live);
    ledger->peak_bytes = was_gone ? 0 : has_peak ? ledger->peak_bytes : peak;
}

static void read_ledger(struct reader *reader, const struct trace_ledger *record)
{
    static const uint8_t no_uuid[sizeof record->device.uuid];
    struct ledger *ledger = APPEND(&reader->process->ledgers);
    memo_of(reader, record)->instances = reader->process->ledgers.count;
    ledger->number = record->device.number;
    ledger->device = text_pool_take(&reader->census->texts,
                                    ledger_is_pinned(ledger) ? text_format("host")
                                    : memcmp(record->device.uuid, no_uuid, sizeof no_uuid) != 0
                                        ? uuid_text(record->device.uuid)
                                    : ledger->number < 0 ? text_format("unknown")
                                                         : text_format("%" PRId32, ledger->number));
    ledger->live_bytes = ledger->final_bytes =
        bounded(record->allocated_bytes - record->freed_bytes);
    /* A running process may allocate between our looks at the two. */
    ledger->peak_bytes = bounded(record->at[TRACE_AT_PEAK].live_bytes);
    if (ledger->peak_bytes < ledger->live_bytes)
        ledger->peak_bytes = ledger->live_bytes;
    ledger->info = info_of(reader, &record->info);
    if (record->at[TRACE_AT_FAILURE].number)
        ledger->failure = failure_of(reader, record);
    if (reader->census->options.stretch.to_ns)
        cut_to_stretch(reader, record, ledger);
}

static void name_holder(struct reader *reader, const struct trace_holder *record,
                        const struct ledger *ledger, struct holder *holder)
{
#define X(id, name) name,
    static const char *const kinds[] = {TRACE_ALLOCATION_KINDS(X)};
#undef X
    struct index *texts = &reader->census->texts;
    const char *line = line_of_context(reader, record->site.stack, 0, NULL);
    const char **keys = holder->keys;
    holder->has_line = line;
    keys[MEMORY_BY_LINE] = line ?: text_pool_add(texts, "(no line)");
    keys[MEMORY_BY_LIBRARY] = library_of(reader, record->library);
    keys[MEMORY_BY_RANGE] =
        range_of_site(reader, record->site) ?: text_pool_add(texts, "(no range)");
    keys[MEMORY_BY_DEVICE] = reader->census->several_traces || ledger->number < 0
                                 ? ledger->device
                                 : text_pool_take(texts, text_format("%" PRId32, ledger->number));
    keys[MEMORY_BY_PROCESS] = text_pool_take(texts, process_key(reader->process));
    keys[MEMORY_BY_RANK] = text_pool_take(texts, rank_key(reader->process));
    keys[MEMORY_BY_KIND] = text_pool_add(
        texts, record->kind < TRACE_ALLOCATION_KIND_COUNT ? kinds[record->kind] : "unknown");
    for (enum memory_key key = 0; key < MEMORY_KEY_COUNT; key++)
        reader_spend_text(reader, keys[key]);
}

static void read_holder(struct reader *reader, const struct trace_holder *record,
                        const struct index *series)
{
    const struct trace_ledger *of = trace_body(&reader->trace, record->ledger, TRACE_LEDGER);
    uint64_t position = of ? memo_of(reader, of)->instances : 0;
    reader->dangling |= !position;
    if (!position)
        return;
    struct ledger *ledger = &reader->process->ledgers.items[position - 1];
    struct holder_growth growth = growth_of(&reader->trace, record, series);
    bool has_grown = growth.bytes;
    bool explains_failure = ledger->failure.call.name && (!ledger->failure.is_recovered ||
                                                          reader->census->options.keep_last_calls);
    if (!(reader->census->options.keep_holders || has_grown || explains_failure) ||
        !reader_spend(reader, LOOKUP_STEPS))
        return;
    struct holder *holder = APPEND(&ledger->holders);
    name_holder(reader, record, ledger, holder);
    holder->held = (struct held){bounded(record->live_bytes), bounded(record->live_count),
                                 bounded(record->peak_bytes), held_at(record, of, TRACE_AT_PEAK),
                                 held_at(record, of, TRACE_AT_FAILURE)};
    if (has_grown) {
        holder->grown_bytes = bounded(growth.bytes);
        holder->growth_from_ns = reader_time(reader, growth.from_ticks);
        holder->growth_to_ns = reader_time(reader, growth.to_ticks);
    }
}

void read_memory(struct reader *reader)
{
    trace_each(ref, &reader->trace, TRACE_LEDGER) {
        if (reader->process->ledgers.count < MOST_LEDGERS)
            read_ledger(reader, trace_body(&reader->trace, ref, TRACE_LEDGER));
        else
            reader->dangling = true;
    }
    struct index series = series_of(&reader->trace);
    trace_each(ref, &reader->trace, TRACE_HOLDER)
        read_holder(reader, trace_body(&reader->trace, ref, TRACE_HOLDER), &series);
    index_free_with_values(&series);
}

static struct device_memory *device_of(struct census *census, const struct ledger *ledger)
{
    struct device_memory *device = FIND_OR_APPEND(census, &census->device_memory, ledger->device);
    if (!device->device)
        *device = (struct device_memory){ledger->device, .other_bytes = COUNT_UNKNOWN,
                                         .total_bytes = COUNT_UNKNOWN};
    return device;
}

static void add_ledger(struct census *census, const struct ledger *ledger)
{
    struct memory_totals *totals = &census->memory;
    bool is_pinned = ledger_is_pinned(ledger);
    add_to(is_pinned ? &totals->pinned_live_bytes : &totals->live_bytes, ledger->live_bytes);
    add_to(is_pinned ? &totals->pinned_peak_bytes : &totals->peak_bytes, ledger->peak_bytes);
    if (is_pinned)
        return;
    struct device_memory *device = device_of(census, ledger);
    add_to(&device->live_bytes, ledger->live_bytes);
    add_to(&device->peak_bytes, ledger->peak_bytes);
    if (ledger->info.at_ns > device->asked_ns) {
        device->asked_ns = ledger->info.at_ns;
        device->other_bytes = ledger->info.used_bytes;
        device->total_bytes = ledger->info.total_bytes;
    }
}

/* The driver's last answer for a GPU covers every process that was on it then. */
static void take_out_of_other(struct census *census, const struct process *process,
                              const struct ledger *ledger)
{
    struct device_memory *device = ledger_is_pinned(ledger) ? NULL : device_of(census, ledger);
    if (!device || !ledger->info.at_ns ||
        (ledger->info.at_ns < device->asked_ns && process->ended != ENDED_RUNNING &&
         process->life.to_ns < device->asked_ns))
        return;
    uint64_t own = ledger->info.live_bytes;
    device->other_bytes -= own < device->other_bytes ? own : device->other_bytes;
}

void memory_finish(struct census *census)
{
    bool is_recorded = census->processes.count && !census->options.phase && !census->options.range;
    vector_each(process, &census->processes)
        is_recorded &= (*process)->last.is_recorded;
    if (!is_recorded)
        return;
    census->memory = (struct memory_totals){0};
    vector_each(process, &census->processes)
        vector_each(ledger, &(*process)->ledgers)
            add_ledger(census, ledger);
    vector_each(process, &census->processes)
        vector_each(ledger, &(*process)->ledgers)
            take_out_of_other(census, *process, ledger);
    bool knows_other = census->device_memory.count;
    vector_each(device, &census->device_memory) {
        knows_other &= device->asked_ns != 0;
        add_to(&census->memory.other_bytes, device->other_bytes);
    }
    if (!knows_other)
        census->memory.other_bytes = COUNT_UNKNOWN;
}
