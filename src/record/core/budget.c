/* Decides which detail gets into the trace once there is too much of it: what is frequent does. */
#include "record/core/budget.h"

#include "base/compiler.h"

enum {
    CANDIDATES = 4096,
    MOST_DOUBLINGS = 30
};

/* Keys that share a place cancel each other's counts, so only a frequent one gets a high count. */
static struct candidate {
    uint32_t tag, count;
} candidates[CANDIDATES];

static THREAD_LOCAL bool was_denied;
static uint64_t detail;

static bool is_frequent(struct digest key, uint32_t occurrences, uint64_t doublings)
{
    struct candidate *candidate = &candidates[key.high % CANDIDATES];
    if (candidate->tag != (uint32_t)key.low && candidate->count > occurrences) {
        candidate->count -= occurrences;
        return false;
    }
    if (candidate->tag != (uint32_t)key.low)
        *candidate = (struct candidate){(uint32_t)key.low, 0};
    candidate->count += occurrences;
    if (candidate->count < 2U << (doublings < MOST_DOUBLINGS ? doublings : MOST_DOUBLINGS))
        return false;
    *candidate = (struct candidate){0};
    return true;
}

bool budget_admits_after(struct budget *budget, struct digest key, uint32_t occurrences)
{
    bool is_admitted =
        budget->used < budget->free ||
        is_frequent(key, occurrences,
                    budget->first_doublings + (budget->used - budget->free) / budget->step);
    budget->used += is_admitted;
    return is_admitted;
}

bool budget_admits(struct budget *budget, struct digest key, uint64_t units)
{
    bool is_admitted = budget_admits_after(budget, key, 1);
    budget->used += is_admitted ? units - 1 : 0;
    was_denied |= !is_admitted;
    return is_admitted;
}

bool budget_take_denial(void)
{
    bool denied = was_denied;
    was_denied = false;
    return denied;
}

void detail_add(uint64_t units)
{
    detail += units;
}

uint64_t detail_so_far(void)
{
    return detail;
}
