/* Sorts the GPU's idle gaps into short ones, long ones that recur, and pauses. */
#include "census/findings/gaps.h"

enum {
    FEWEST_REPEATS = 5,
    ALIKE_FACTOR = 4,     /* as wide as a class of gaps */
    SECOND_PLACE_PART = 5 /* a second place is named if it has a fifth of the time */
};

/* Gaps of nearly one length may lie on both sides of the border between two classes. */
static bool are_alike(struct gaps longer, struct gaps shorter)
{
    return longer.count && shorter.count &&
           longer.ns / longer.count / ALIKE_FACTOR < shorter.ns / shorter.count;
}

/* A long gap recurs if the same line and kernel ended several that are about as long, or longer.
 * So the many pauses of a first step, each before another kernel, do not recur. */
static struct gaps gaps_at(const struct idle_site *site, enum gap_kind kind)
{
    struct gaps sums[] = {[GAP_SHORT] = site->by_class[0], [GAP_LONG] = {0}, [GAP_PAUSE] = {0}};
    uint64_t as_long = 0;
    for (size_t i = TRACE_GAP_CLASSES - 1; i > 0; i--) {
        add_to(&as_long, site->by_class[i].count);
        uint64_t repeats = as_long;
        if (are_alike(site->by_class[i], site->by_class[i - 1]))
            add_to(&repeats, site->by_class[i - 1].count);
        struct gaps *sum = &sums[repeats >= FEWEST_REPEATS ? GAP_LONG : GAP_PAUSE];
        add_to(&sum->count, site->by_class[i].count);
        add_to(&sum->ns, site->by_class[i].ns);
    }
    return sums[kind];
}

/* A direct call into PyTorch's C++ leaves no Python frame of PyTorch, but its kernel tells. */
static bool is_in_pytorch(const struct idle_site *site)
{
    return site->is_in_pytorch || strcmp(site->kernel->origin, "pytorch") == 0;
}

struct recurring_gaps gaps_of(const struct census *census, enum gap_kind kind)
{
    struct recurring_gaps all = {0};
    struct index ns_of_place = {0};
    vector_each(site, &census->idle_sites) {
        struct gaps gaps = gaps_at(site, kind);
        add_to(&all.count, gaps.count);
        add_to(&all.ns, gaps.ns);
        add_to(&SLOT(&ns_of_place, digest_of_pointer(site->place))->number, gaps.ns);
        all.is_in_pytorch |= gaps.ns && is_in_pytorch(site);
    }
    for (size_t i = 0; i < 2; i++) {
        uint64_t most_ns = i ? all.ns / SECOND_PLACE_PART : 0;
        vector_each(site, &census->idle_sites) {
            uint64_t ns = index_number(&ns_of_place, digest_of_pointer(site->place));
            if (ns > most_ns && !(i && site->place == all.places[0])) {
                most_ns = ns;
                all.places[i] = site->place;
            }
        }
    }
    index_free(&ns_of_place);
    return all;
}

char *gaps_place(const struct recurring_gaps *gaps)
{
    char *text = NULL;
    for (size_t i = 0; i < 2 && gaps->places[i]; i++)
        text_append(&text, " and ", "%s", gaps->places[i]);
    return text;
}
