/* Finds memory that grows steadily for as long as the program launches kernels. */
#include "base/clock.h"
#include "census/findings/finding.h"

#include <math.h>

enum {
    LEAST_SHARE_OF_PEAK = 20, /* as a divisor */
    LARGE_BYTES = 256 << 20,
    MOST_FINDINGS = 3
};

struct growth {
    const struct holder *holder;
    uint64_t bytes, processes; /* the first is the most of any one process */
    bool is_pinned;
};

/* Loading a model and warming up also grow, but they end long before the launches do. */
static bool is_steady(const struct census *census, const struct process *process,
                      const struct ledger *ledger, const struct holder *holder)
{
    uint64_t ns = minus(holder->growth_to_ns, holder->growth_from_ns);
    const struct last_state *last = &process->last;
    return holder->grown_bytes && ns >= SECOND_NS / 10 * 9 &&
           (holder->grown_bytes >= LARGE_BYTES ||
            holder->grown_bytes >= ledger->peak_bytes / LEAST_SHARE_OF_PEAK) &&
           last->first_launch_ns && last->first_launch_ns <= holder->growth_from_ns + ns / 2 &&
           minus(last->last_launch_ns, holder->growth_to_ns) <= ns / 4 &&
           holder->growth_to_ns >= census->options.stretch.from_ns;
}

static int largest_first(const void *left, const void *right)
{
    return most_first(((const struct growth *)left)->bytes, ((const struct growth *)right)->bytes);
}

static void describe(struct finding *finding, const struct growth *growth)
{
    const struct holder *holder = must((void *)growth->holder);
    uint64_t ns = holder->growth_to_ns - holder->growth_from_ns;
    double per_minute = fraction_of(growth->bytes, ns) * 60 * (double)SECOND_NS;
    *finding =
        (struct finding){"memory_growth", .ns = COUNT_UNKNOWN, .is_measured = true, .share = NAN};
    finding->evidence =
        text_format("Steady growth of %s memory: %s in %s, or %s a minute",
                    growth->is_pinned ? "pinned" : "device", BYTES_TEXT(growth->bytes),
                    DURATION_TEXT(ns), BYTES_TEXT((uint64_t)fmin(per_minute, 1e18)));
    if (growth->processes > 1)
        text_append(&finding->evidence, ", ", "in the worst of %s",
                    COUNTED(growth->processes, "process", "processes"));
    const char *library = holder->keys[MEMORY_BY_LIBRARY];
    finding->place = holder->has_line
                         ? text_format("%s, through %s", holder->keys[MEMORY_BY_LINE], library)
                         : text_format("%s", library);
    finding->advice =
        text_format("Unless the program was still loading, look for a list or a cache that keeps "
                    "what is allocated there. With a caching allocator, another line may keep "
                    "blocks that this one then has to replace");
}

void find_memory_growth(struct search *search)
{
    const struct census *census = search->census;
    if (census->memory.peak_bytes == COUNT_UNKNOWN)
        return;
    VECTOR(struct growth) growths = {0};
    struct index positions = {0};
    vector_each(process, &census->processes) {
        vector_each(ledger, &(*process)->ledgers) {
            vector_each(holder, &ledger->holders) {
                if (!is_steady(census, *process, ledger, holder))
                    continue;
                const uintptr_t key[] = {(uintptr_t)holder->keys[MEMORY_BY_LINE],
                                         (uintptr_t)holder->keys[MEMORY_BY_LIBRARY],
                                         ledger_is_pinned(ledger)};
                struct growth *growth =
                    ITEM_FOR(&growths, &positions, digest_of(key, sizeof key, 0));
                uint64_t processes = growth->processes +
                                     (!growth->holder || growth->holder->keys[MEMORY_BY_PROCESS] !=
                                                             holder->keys[MEMORY_BY_PROCESS]);
                if (!growth->holder || holder->grown_bytes > growth->bytes)
                    *growth = (struct growth){holder, holder->grown_bytes, 0, key[2]};
                growth->processes = processes;
            }
        }
    }
    index_free(&positions);
    vector_sort(&growths, largest_first);
    for (size_t i = 0; i < growths.count && i < MOST_FINDINGS; i++)
        describe(APPEND(&search->findings), &growths.items[i]);
    free(growths.items);
}
