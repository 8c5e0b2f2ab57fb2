/* Finds how the memory of one call stack has grown, from the holders of a trace. */
#pragma once

#include "base/index.h"
#include "trace/reader.h"

/* `bytes` is 0 unless the growth was steady. */
struct holder_growth {
    uint64_t bytes, from_ticks, to_ticks;
};

/* Joins the holders that differ only in their ranges, layers and operators. Free it with
 * index_free_with_values. */
struct index series_of(const struct trace *trace);
/* The growth of a whole series goes to its first holder. */
struct holder_growth growth_of(const struct trace *trace, const struct trace_holder *holder,
                               const struct index *series_of_key);

static inline uint64_t held_at(const struct trace_holder *holder, const struct trace_ledger *ledger,
                               enum trace_ledger_moment moment)
{
    uint64_t bytes = holder->at[moment].number == ledger->at[moment].number
                         ? holder->at[moment].bytes
                         : holder->live_bytes;
    return ledger->at[moment].number && bytes <= INT64_MAX ? bytes : 0;
}
