/* Decides which detail gets into the trace once there is too much of it: what is frequent does.
 * Launch configurations, streams, cells, graphs, names, frames and loads all follow this policy.
 */
#pragma once

#include "base/index.h"

/* Everything is admitted until `free` units are used. After that a thing must come several times
 * in short order: twice at first, and twice as often for each further `step` units. So the trace
 * grows only with the logarithm of the run's length, and is never closed to a new steady state. */
struct budget {
    uint64_t free, step, used;
    uint32_t first_doublings; /* for a budget that wants more than two at first */
};

/* These need the lock. */

/* Counts one occurrence of `key`. If it is admitted, it uses `units` of the budget. */
bool budget_admits(struct budget *budget, struct digest key, uint64_t units);
/* The same for several occurrences and one unit. A denial is not remembered. */
bool budget_admits_after(struct budget *budget, struct digest key, uint32_t occurrences);

/* What was counted without its detail must keep coming here, or it would never be admitted. So it
 * is not cached, unless admission is far off. Then it is cached "on trial", and comes back now and
 * then. */
enum denial {
    NOT_DENIED,
    DENIED_ON_TRIAL,
    DENIED_UNCACHED
};

/* The thread calls these before and after it asks for the detail of one launch. */
void budget_begin_launch(void);
enum denial budget_end_launch(void);
/* Whether a launch that is on trial must ask again. It then stands for those that did not. This
 * needs no lock. */
bool budget_wants_retry(void);

/* Adds to a rough measure of how much detail the trace holds. A node or a cell is 1. */
void detail_add(uint64_t units);
uint64_t detail_so_far(void);
