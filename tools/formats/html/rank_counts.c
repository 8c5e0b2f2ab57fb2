/* Writes each kernel's launches on every rank, for the page.
 * Most ranks agree, so they are pairs of a count and the number of ranks in a row that have it. */
#include "formats/html/details.h"

static json_t *json_of_runs(const uint64_t *counts, size_t ranks)
{
    json_t *runs = json_array();
    for (size_t start = 0, end = 0; start < ranks; start = end) {
        while (end < ranks && counts[end] == counts[start])
            end++;
        json_array_append_new(runs, json_pack("[II]", NUMBER(counts[start]), NUMBER(end - start)));
    }
    return runs;
}

json_t *json_of_rank_counts(const struct census *census, const struct index *rows)
{
    json_t *list = json_array();
    size_t ranks = census->ranks.count;
    if (ranks < 2)
        return list;
    uint64_t *counts = must(calloc(ranks, sizeof *counts));
    vector_each(kernel, &census->kernels) {
        if ((*kernel)->is_graph || !index_find(rows, digest_of_pointer(*kernel)))
            continue;
        memset(counts, 0, ranks * sizeof *counts);
        vector_each(entry, &(*kernel)->by_rank)
            counts[entry->rank->position] += entry->launches;
        json_array_append_new(list, json_of_runs(counts, ranks));
    }
    free(counts);
    return list;
}
