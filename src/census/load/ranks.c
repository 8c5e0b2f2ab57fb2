/* Compares the ranks of a job, to find those that launch more or less than the others. */
#include "census/load/stages.h"
#include "census/load/words.h"
#include "run/job.h"

void read_devices(struct reader *reader)
{
    trace_each(ref, &reader->trace, TRACE_DEVICE) {
        const struct trace_device *device = trace_body(&reader->trace, ref, TRACE_DEVICE);

        if (!device)
            continue;
        const char *uuid = text_pool_take(&reader->census->texts, uuid_text(device->uuid));
        SLOT(&reader->devices, digest_of_number((uint32_t)device->number))->pointer = (void *)uuid;
        add_once(reader->census, &reader->process->devices, uuid);
    }
}

/* No variable of Lightning's says how many ranks a node has, so all traces are searched. */
static int64_t ranks_per_node(struct scratch *scratch)
{
    if (scratch->ranks_per_node)
        return scratch->ranks_per_node;
    scratch->ranks_per_node = 1;
    for (size_t i = 0; i < scratch->path_count; i++) {
        struct trace trace;
        if (trace_read(&trace, scratch->paths[i]))
            continue;
        const struct trace_rank *place = trace_first(&trace, TRACE_RANK);
        if (place && place->local >= scratch->ranks_per_node)
            scratch->ranks_per_node = (int64_t)place->local + 1;
        trace_free(&trace);
    }
    return scratch->ranks_per_node;
}

void read_rank_number(struct reader *reader)
{
    const struct trace_rank *place = trace_first(&reader->trace, TRACE_RANK);
    if (!place)
        return;
    reader->process->world_size = place->world_size;
    reader->process->record.rank =
        job_rank_needs_node_size(*place)
            ? job_rank_on_node(*place, ranks_per_node(reader->census->scratch))
            : place->rank;
}

/* A rank may use no GPU, and a user may name only some traces, so the counts stay exact. */
static void note_world_size(struct census *census)
{
    struct index seen = {0};
    int size = 0;
    vector_each(each, &census->processes) {
        const struct process *process = *each;
        if (process->record.rank < 0)
            continue;
        set_add(&seen, &process->record.rank, sizeof process->record.rank);
        size = process->world_size > size ? process->world_size : size;
    }
    if (seen.count < (size_t)size)
        census_note(census,
                    "The job has %d ranks (WORLD_SIZE), and only %zu of them %s counted here. The "
                    "others used no CUDA, or their traces are elsewhere.",
                    size, seen.count, plural(seen.count, "is", "are"));
    index_free(&seen);
}

static void add_launches(struct rank *rank, struct kernel *kernel, uint64_t launches)
{
    add_to(&rank->launches, launches);
    /* A rank with several processes may get several entries. */
    size_t count = kernel->by_rank.count;
    if (!count || kernel->by_rank.items[count - 1].rank != rank)
        APPEND(&kernel->by_rank)->rank = rank;
    add_to(&kernel->by_rank.items[kernel->by_rank.count - 1].launches, launches);
}

void read_rank(struct reader *reader)
{
    struct census *census = reader->census;
    const struct process *process = reader->process;
    int number = process->record.rank;
    if (number < 0 || !census->options.keep_ranks)
        return;
    struct rank **slot = FIND_OR_APPEND(census, &census->ranks, number);
    struct rank *rank = *slot = *slot ? *slot : NEW(struct rank);
    rank->number = number;
    add_once(census, &rank->machines, process->machine);
    vector_each(device, &process->devices)
        add_once(census, &rank->devices, *device);
    for (size_t i = reader->first_variant; i < census->variants.count; i++) {
        const struct variant *variant = census->variants.items[i];
        if (variant->launches && census_shows(census, variant->kernel))
            add_launches(rank, variant->kernel, variant->launches);
    }
}

static int compare_ranks(const void *left, const void *right)
{
    return most_first((*(struct rank *const *)right)->number,
                      (*(struct rank *const *)left)->number);
}

static int compare_counts(const void *left, const void *right)
{
    return most_first(*(const uint64_t *)right, *(const uint64_t *)left);
}

/* Returns the median. Of two middle values it takes the one nearer to the first rank's count. */
static uint64_t usual_of(const uint64_t *counts, uint64_t *scratch, size_t ranks)
{
    size_t same = 1;
    while (same < ranks && counts[same] == counts[0])
        same++;
    if (same == ranks)
        return counts[0];
    qsort(memcpy(scratch, counts, ranks * sizeof *counts), ranks, sizeof *counts, compare_counts);
    return counts[0] >= scratch[ranks / 2] ? scratch[ranks / 2] : scratch[(ranks - 1) / 2];
}

static uint64_t size_of(const struct rank_difference *difference)
{
    return difference->launches > difference->usual ? difference->launches - difference->usual
                                                    : difference->usual - difference->launches;
}

static void add_difference(struct rank *rank, struct rank_difference difference)
{
    add_to(difference.launches > difference.usual ? &rank->more : &rank->fewer,
           size_of(&difference));
    rank->differing_kernels++;
    for (size_t i = 0; i < RANK_DIFFERENCES; i++) {
        if (size_of(&difference) > size_of(&rank->largest[i])) {
            struct rank_difference smaller = rank->largest[i];
            rank->largest[i] = difference;
            difference = smaller;
        }
    }
}

/* A rank with no trace differs most of all. We cannot know of ranks above the highest one seen. */
static void note_absent_ranks(struct census *census)
{
    struct rank *const *ranks = census->ranks.items;
    size_t count = census->ranks.count;
    size_t absent = (size_t)ranks[count - 1]->number + 1 - count;
    if (count < 2 || !absent)
        return;
    size_t first = 0;
    while ((size_t)ranks[first]->number == first)
        first++;
    if (absent == 1)
        census_note(census, "Rank %zu has no trace here, and is not compared.", first);
    else
        census_note(census, "Rank %zu and %zu more have no trace here, and are not compared.",
                    first, absent - 1);
}

void ranks_finish(struct census *census)
{
    note_world_size(census);
    size_t ranks = census->ranks.count;
    if (!ranks)
        return;
    vector_sort(&census->ranks, compare_ranks);
    note_absent_ranks(census);
    for (size_t i = 0; i < ranks; i++)
        census->ranks.items[i]->position = i;
    uint64_t *counts = must(calloc(2 * ranks, sizeof *counts));
    vector_each(each, &census->kernels) {
        struct kernel *kernel = *each;
        if (!kernel->by_rank.count)
            continue;
        memset(counts, 0, ranks * sizeof *counts);
        vector_each(entry, &kernel->by_rank)
            add_to(&counts[entry->rank->position], entry->launches);
        uint64_t usual = usual_of(counts, counts + ranks, ranks);
        for (size_t i = 0; i < ranks; i++)
            if (counts[i] != usual)
                add_difference(census->ranks.items[i],
                               (struct rank_difference){kernel, counts[i], usual});
    }
    free(counts);
}
