/* Decides which detail gets into the trace once there is too much of it: what is frequent does. */
#include "record/core/budget.h"

#include "base/compiler.h"

enum {
    CANDIDATES = 4096,
    MOST_DOUBLINGS = 30,
    FAR_OFF = 32,   /* occurrences */
    TRIAL_BITS = 3, /* what never repeats seldom gets into a cache */
    RETRY_BITS = 8,
    LAUNCHES_PER_RETRY = 1 << RETRY_BITS
};

/* Keys that share a place cancel each other's counts, so only a frequent one gets a high count. */
static struct candidate {
    uint32_t tag, count;
} candidates[CANDIDATES];

static THREAD_LOCAL enum denial denial;
static THREAD_LOCAL bool is_retrying;
static uint64_t detail;

/* Is true once in 2^bits times. A fixed rhythm would keep step with some loops. */
static bool by_chance(unsigned bits)
{
    static THREAD_LOCAL uint32_t state;
    state = state * 1664525 + 1013904223;
    return state >> (32 - bits) == 0;
}

static uint32_t occurrences_needed(const struct budget *budget)
{
    uint64_t doublings = budget->first_doublings + (budget->used - budget->free) / budget->step;
    return 2U << (doublings < MOST_DOUBLINGS ? doublings : MOST_DOUBLINGS);
}

static bool is_frequent(struct digest key, uint32_t occurrences, uint32_t needed)
{
    struct candidate *candidate = &candidates[key.high % CANDIDATES];
    if (candidate->tag != (uint32_t)key.low && candidate->count > occurrences) {
        candidate->count -= occurrences;
        return false;
    }
    if (candidate->tag != (uint32_t)key.low)
        *candidate = (struct candidate){(uint32_t)key.low, 0};
    candidate->count += occurrences;
    if (candidate->count < needed)
        return false;
    *candidate = (struct candidate){0};
    return true;
}

bool budget_admits_after(struct budget *budget, struct digest key, uint32_t occurrences)
{
    bool is_admitted =
        budget->used < budget->free || is_frequent(key, occurrences, occurrences_needed(budget));
    budget->used += is_admitted;
    return is_admitted;
}

bool budget_admits(struct budget *budget, struct digest key, uint64_t units)
{
    if (budget_admits_after(budget, key, is_retrying ? LAUNCHES_PER_RETRY : 1)) {
        budget->used += units - 1;
        return true;
    }
    if (occurrences_needed(budget) < FAR_OFF)
        denial = DENIED_UNCACHED;
    else if (denial == NOT_DENIED)
        denial = is_retrying || by_chance(TRIAL_BITS) ? DENIED_ON_TRIAL : DENIED_UNCACHED;
    return false;
}

void budget_begin_launch(void)
{
    denial = NOT_DENIED;
}

enum denial budget_end_launch(void)
{
    is_retrying = false;
    return denial;
}

bool budget_wants_retry(void)
{
    return is_retrying |= by_chance(RETRY_BITS);
}

void detail_add(uint64_t units)
{
    detail += units;
}

uint64_t detail_so_far(void)
{
    return detail;
}
