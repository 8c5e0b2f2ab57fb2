/* Works out how long a run took, and for how much of that time its GPUs were busy. */
#include "census/load/samples.h"
#include "census/load/stages.h"

#include <math.h>

/* With fewer of a process's launches watched, the rest of its time would only seem idle. */
#define LEAST_WATCHED 0.9
/* A busy GPU also has moments between its kernels, which are not worth a note. */
#define MOST_WAITED 0.1

static int32_t device_of(const struct reader *reader, const struct trace_cell *cell)
{
    const struct trace_stream *stream = trace_body(&reader->trace, cell->stream, TRACE_STREAM);
    return stream ? stream->device : -1;
}

void add_to_device(struct reader *reader, const struct activity *activity)
{
    gpu_time_merge(&reader->census->gpu, &activity->gpu);
    uint32_t device = (uint32_t)device_of(reader, activity->cell);
    add_to(&SLOT(&reader->time_of_device, digest_of_number(device))->number,
           activity->gpu.total_ns);
}

static struct stretch within(struct stretch time, struct stretch limits)
{
    if (limits.to_ns) {
        time.from_ns = time.from_ns > limits.from_ns ? time.from_ns : limits.from_ns;
        time.to_ns = time.to_ns < limits.to_ns ? time.to_ns : limits.to_ns;
    }
    time.to_ns = time.to_ns < INT64_MAX ? time.to_ns : INT64_MAX;
    return time.from_ns < time.to_ns ? time : (struct stretch){0};
}

/* From the first launch to the end of the last kernel. With no GPU time, we know only the end of
 * the last CUDA call's second. */
static struct stretch working_time(const struct reader *reader)
{
    const struct trace_intervals *history = &reader->history;
    uint64_t last_ns = 0;
    trace_each(ref, &reader->trace, TRACE_DEVICE_TIME) {
        const struct trace_device_time *time = trace_body(&reader->trace, ref, TRACE_DEVICE_TIME);
        last_ns = time->last_end_ns > last_ns ? time->last_end_ns : last_ns;
    }
    /* While CUPTI holds records, the time after the last one that it gave would only seem idle. A
     * stretch that starts later gets as many records from before it as it lacks. */
    bool is_behind = last_ns && reader->process->record.gpu_time &&
                     reader->watched_launches < reader->process->launches &&
                     reader->census->options.stretch.from_ns <= history->root->first_launch_ns;
    if (!is_behind && reader->process->ended == ENDED_RUNNING)
        last_ns = history->end_ns;
    else if (!is_behind &&
             (!reader->watched_launches || !last_ns || reader->process->ended != ENDED_EXIT))
        last_ns = history->root->open_end_ns;
    uint64_t first_ns = history->root->first_launch_ns;
    /* The launches may have gone on after sampling had ended. */
    if (!reader->process->record.gpu_time && last_ns < history->root->open_start_ns &&
        reader->watched_launches < reader->process->launches)
        last_ns = history->root->open_end_ns;
    return (struct stretch){first_ns, !first_ns                   ? 0
                                      : last_ns < history->end_ns ? last_ns
                                                                  : history->end_ns};
}

/* The preload's sums say how much the kernels overlap, and ours how long they took. Returns how
 * long the process's GPUs were idle in all. */
static uint64_t add_busy_times(struct reader *reader, uint64_t wall_ns)
{
    struct census *census = reader->census;
    uint64_t idle_ns = 0;
    trace_each(ref, &reader->trace, TRACE_DEVICE_TIME) {
        const struct trace_device_time *time = trace_body(&reader->trace, ref, TRACE_DEVICE_TIME);
        double ns =
            (double)index_number(&reader->time_of_device, digest_of_number((uint32_t)time->device));
        if (time->kernel_ns)
            ns *= fmin(1, (double)time->busy_ns / (double)time->kernel_ns);
        uint64_t busy_ns = ns < (double)wall_ns ? (uint64_t)ns : wall_ns;
        const char *uuid = reader_device(reader, time->device);
        const uintptr_t key[] = {uuid ? (uintptr_t)uuid : (uintptr_t)reader->process,
                                 uuid ? 0 : (uint32_t)time->device};
        add_to(FIND_OR_APPEND(census, &census->scratch->busy_of_gpu, key), busy_ns);
        add_to(&idle_ns, wall_ns - busy_ns);
        /* The preload's busy time also has the syncs that outlasted its estimate. */
        if (reader->process->was_sampled)
            add_to(&census->scratch->waited_ns, minus(smaller(time->busy_ns, wall_ns), busy_ns));
    }
    return idle_ns;
}

/* A pause that lasts until the exit comes after the working time. */
static bool worked_during_pause(const struct reader *reader)
{
    const struct trace_header *header = &reader->trace.header;
    return header->tallies[TRACE_TALLY_PAUSED_LAUNCHES] &&
           (header->gaps & TRACE_GAP_RESUMED || reader->process->ended != ENDED_EXIT ||
            !reader->watched_launches);
}

void read_wall_time(struct reader *reader)
{
    struct census *census = reader->census;
    struct process *process = reader->process;
    uint64_t idle_ns = UINT64_MAX;
    if (reader->history.root) {
        struct stretch life = {process->record.started_ns, reader->history.end_ns};
        process->life = within(life, census->options.stretch);
        process->working = within(working_time(reader), census->options.stretch);
    }
    bool is_watched =
        (double)reader->watched_launches >= LEAST_WATCHED * (double)process->launches &&
        !worked_during_pause(reader);
    bool is_scoped = counts_only_some(&census->options);
    census->scratch->lacks_wall_time |= !reader->history.root || is_scoped;
    census->scratch->lacks_busy_time |= !is_watched;
    /* The GPUs of a process that did not work in the stretch are not part of the mean. */
    if (is_watched && process->working.to_ns && !is_scoped)
        idle_ns = add_busy_times(reader, process->working.to_ns - process->working.from_ns);
    read_idle_gaps(reader, idle_ns);
}

static int compare_starts(const void *left, const void *right)
{
    return most_first(((const struct stretch *)right)->from_ns,
                      ((const struct stretch *)left)->from_ns);
}

/* The time in which at least one process was alive, or working. */
static uint64_t union_ns(const struct census *census, bool is_working)
{
    VECTOR(struct stretch) times = {0};
    vector_each(process, &census->processes)
        *APPEND(&times) = is_working ? (*process)->working : (*process)->life;
    vector_sort(&times, compare_starts);
    uint64_t ns = 0;
    uint64_t reached = 0;
    vector_each(time, &times) {
        if (time->to_ns > reached) {
            ns += time->to_ns - (time->from_ns > reached ? time->from_ns : reached);
            reached = time->to_ns;
        }
    }
    free(times.items);
    return ns;
}

void wall_time_finish(struct census *census)
{
    const struct scratch *scratch = census->scratch;
    struct wall_time *time = &census->time;
    if (scratch->lacks_wall_time)
        return;
    time->run_ns = union_ns(census, false);
    time->wall_ns = union_ns(census, true);
    time->gpus = scratch->busy_of_gpu.count;
    if (scratch->lacks_busy_time || !time->gpus || !time->wall_ns ||
        (!census->gpu.count && census->totals.launches))
        return;
    time->busy_ns = 0;
    vector_each(ns, &scratch->busy_of_gpu)
        time->busy_ns += (*ns < time->wall_ns ? *ns : time->wall_ns) / time->gpus;
    time->idle_ns = time->wall_ns - time->busy_ns;
    uint64_t waited_ns = smaller(scratch->waited_ns / time->gpus, time->idle_ns);
    if (fraction_of(waited_ns, time->wall_ns) > MOST_WAITED)
        census_note(
            census,
            "The busy share may be too low: for %s of the idle time, the program was waiting "
            "for the GPU. The cause may be memcpys, another process, or long launches that no "
            "sample hit. --gpu-time times every launch and memcpy.",
            DURATION_TEXT(waited_ns));
}
