/* Finds how the memory of one call stack has grown, from the holders of a trace. */
#include "census/load/holder_growth.h"

#include "base/number.h"
#include "base/text.h"

enum {
    LEAST_STEPS = 10,
    NODES_COMPARED = 128,
    PARTS = 4 /* of a series' time; it must have grown in each */
};

/* With a range for each step, such as "step 7", a leak gives each holder only one rise. */
struct series {
    const struct trace_holder *first;
    uint64_t holders, from_ticks, to_ticks, bytes_in_part[PARTS];
};

/* Under --stacks, a stack has its ranges in it, and under --frameworks its layer and operator. */
static struct digest key_of(const struct trace *trace, const struct trace_holder *holder)
{
    uint64_t frames = 0;
    const struct trace_context *node = trace_body(trace, holder->site.stack, TRACE_CONTEXT);
    for (size_t depth = 0; node && depth < NODES_COMPARED; depth++) {
        if (node->kind == TRACE_CONTEXT_PYTHON || node->kind == TRACE_CONTEXT_NATIVE)
            frames = digest_mix(digest_mix(frames, node->name), node->detail);
        node = trace_body(
            trace, node->kind == TRACE_CONTEXT_BACKWARD && node->name ? node->name : node->parent,
            TRACE_CONTEXT);
    }
    const uint64_t key[] = {holder->ledger, holder->library, frames, holder->kind};
    return digest_of(key, sizeof key, 0);
}

struct index series_of(const struct trace *trace)
{
    struct index all = {0};
    trace_each(ref, trace, TRACE_HOLDER) {
        const struct trace_holder *holder = trace_body(trace, ref, TRACE_HOLDER);
        union index_value *slot = SLOT(&all, key_of(trace, holder));
        struct series *series = slot->pointer = slot->pointer ?: NEW(struct series);
        if (!series->holders++)
            *series = (struct series){holder, 1, .from_ticks = holder->first_growth_ticks};
        if (holder->last_growth_ticks > series->to_ticks)
            series->to_ticks = holder->last_growth_ticks;
    }
    trace_each(ref, trace, TRACE_HOLDER) {
        const struct trace_holder *holder = trace_body(trace, ref, TRACE_HOLDER);
        const struct trace_ledger *ledger = trace_body(trace, holder->ledger, TRACE_LEDGER);
        struct series *series = must(index_pointer(&all, key_of(trace, holder)));
        uint64_t part = (holder->last_growth_ticks - series->from_ticks) /
                        ((series->to_ticks - series->from_ticks) / PARTS + 1);
        if (ledger && part < PARTS)
            add_to(&series->bytes_in_part[part], held_at(holder, ledger, TRACE_AT_PEAK));
    }
    return all;
}

static uint64_t steady_bytes(const struct series *series)
{
    uint64_t bytes = 0;
    for (size_t i = 0; i < PARTS; i++)
        add_to(&bytes, series->bytes_in_part[i]);
    for (size_t i = 0; i < PARTS; i++)
        if (series->bytes_in_part[i] <= bytes / PARTS / PARTS)
            return 0;
    return series->holders >= LEAST_STEPS ? bytes : 0;
}

struct holder_growth growth_of(const struct trace *trace, const struct trace_holder *holder,
                               const struct index *series_of_key)
{
    const struct series *series = must(index_pointer(series_of_key, key_of(trace, holder)));
    uint64_t bytes = steady_bytes(series);
    if (bytes)
        return (struct holder_growth){series->first == holder ? bytes : 0, series->from_ticks,
                                      series->to_ticks};
    bool has_grown =
        holder->growth_steps >= LEAST_STEPS && holder->peak_bytes > holder->bytes_before_growth;
    return (struct holder_growth){has_grown ? holder->peak_bytes - holder->bytes_before_growth : 0,
                                  holder->first_growth_ticks, holder->last_growth_ticks};
}
