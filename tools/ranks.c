#include "ranks.h"

#include "sheet.h"

enum {
    NAMED_RANKS = 3
};

static int most_different_first(const void *left, const void *right)
{
    const struct rank *a = *(struct rank *const *)left;
    const struct rank *b = *(struct rank *const *)right;
    uint64_t distances[] = {a->more + a->fewer, b->more + b->fewer};
    if (distances[0] != distances[1])
        return distances[0] < distances[1] ? 1 : -1;
    return a->number > b->number ? 1 : -1;
}

static char *difference_text(const struct rank *rank, const char *others)
{
    char *where = NULL;
    vector_each(host, &rank->hosts)
        text_join(&where, ", ", text_format("%s", *host));
    vector_each(device, &rank->devices)
        text_join(&where, ", ", text_format("%s", *device));
    char *text = text_format("Rank %d differs from %s (it ran on %s):", rank->number, others,
                             where ? where : "");
    free(where);
    size_t shown = 0;
    for (; shown < RANK_DIFFERENCES && rank->largest[shown].kernel; shown++) {
        const struct rank_difference *difference = &rank->largest[shown];
        text_join(&text, shown ? "; " : " ", counted(difference->launches, "launch", "launches"));
        text_join(&text, " of ", text_format("%s", difference->kernel->label));
        text_join(&text, " against ", count_text(difference->usual, FORMAT_TABLE));
    }
    if (rank->differing_kernels > shown)
        text_join(&text, "; and ",
                  counted(rank->differing_kernels - shown, "more kernel", "more kernels"));
    text_join(&text, "", text_format("."));
    return text;
}

void print_rank_differences(const struct census *census, enum format format, FILE *out)
{
    size_t ranks = census->ranks.count;
    if (ranks < 2)
        return;
    VECTOR(struct rank *) odd = {0};
    vector_each(rank, &census->ranks)
        if ((*rank)->differing_kernels)
            *APPEND(&odd) = *rank;
    vector_sort(&odd, most_different_first);

    if (format == FORMAT_CSV)
        out = stderr;
    else
        fputc('\n', out);
    char *others = ranks == 2 ? text_format("rank %d", census->ranks.items[0]->number)
                              : text_format("the median rank");
    for (size_t i = 0; i < odd.count && i < NAMED_RANKS; i++)
        print_paragraph(out, format, difference_text(odd.items[i], others));
    if (!odd.count)
        print_paragraph(out, format,
                        text_format("All %zu ranks launched the same kernels as often.", ranks));
    else if (odd.count > NAMED_RANKS)
        print_paragraph(out, format,
                        text_format("%zu more of the %zu ranks %s, by as much or less.",
                                    odd.count - NAMED_RANKS, ranks,
                                    plural(odd.count - NAMED_RANKS, "differs", "differ")));
    free(others);
    free(odd.items);
}

json_t *json_of_ranks(const struct census *census)
{
    json_t *ranks = json_array();
    vector_each(each, &census->ranks) {
        const struct rank *rank = *each;
        json_t *largest = json_array();
        for (const struct rank_difference *difference = rank->largest;
             difference < rank->largest + RANK_DIFFERENCES && difference->kernel; difference++)
            json_array_append_new(largest,
                                  json_pack("{ss ss sI sI}", "symbol", difference->kernel->symbol,
                                            "label", difference->kernel->label, "launches",
                                            NUMBER(difference->launches), "usual",
                                            NUMBER(difference->usual)));
        json_array_append_new(
            ranks,
            json_pack("{si so so sI sb sI sI sI so}", "rank", rank->number, "hosts",
                      json_of_texts(&rank->hosts), "devices", json_of_texts(&rank->devices),
                      "launches", NUMBER(rank->launches), "differs", rank->differing_kernels != 0,
                      "more", NUMBER(rank->more), "fewer", NUMBER(rank->fewer), "differing_kernels",
                      NUMBER(rank->differing_kernels), "largest_differences", largest));
    }
    return ranks;
}
