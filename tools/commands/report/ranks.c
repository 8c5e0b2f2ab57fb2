/* Prints which ranks of a job differ most from the others. */
#include "commands/report/ranks.h"

#include "base/span.h"
#include "formats/print.h"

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

static void add_names(struct text *text, const text_list *names)
{
    vector_each(name, names) {
        text_add(text, span_of(text->length ? ", " : ""));
        text_add(text, span_of(*name));
    }
}

static char *difference_text(const struct rank *rank, const char *others)
{
    struct text names = {0};
    add_names(&names, &rank->machines);
    add_names(&names, &rank->devices);
    char *where = must(text_finish(&names));
    char *text =
        text_format("Rank %d differs from %s (it ran on %s):", rank->number, others, where);
    free(where);
    size_t shown = 0;
    for (; shown < RANK_DIFFERENCES && rank->largest[shown].kernel; shown++) {
        const struct rank_difference *difference = &rank->largest[shown];
        text_append(&text, shown ? "; " : " ", "%s of %s against %s",
                    COUNTED(difference->launches, "launch", "launches"), difference->kernel->label,
                    COUNT_TEXT(difference->usual));
    }
    if (rank->differing_kernels > shown)
        text_append(&text, "; ", "and %s",
                    COUNTED(rank->differing_kernels - shown, "more kernel", "more kernels"));
    text_append(&text, "", ".");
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

    out = start_paragraphs(out, format);
    char *others = ranks == 2 ? text_format("rank %d", census->ranks.items[0]->number)
                              : text_format("the median rank");
    for (size_t i = 0; i < odd.count && i < NAMED_RANKS; i++)
        print_and_free(out, format, difference_text(odd.items[i], others));
    if (!odd.count)
        print_paragraph(out, format, "All %zu ranks launched the same kernels as often.", ranks);
    else if (odd.count > NAMED_RANKS)
        print_paragraph(out, format, "%zu more of the %zu ranks %s, by as much or less.",
                        odd.count - NAMED_RANKS, ranks,
                        plural(odd.count - NAMED_RANKS, "differs", "differ"));
    free(others);
    free(odd.items);
}
