/* Random numbers that are the same in every run. */
#pragma once

#include <stddef.h>
#include <stdint.h>

static inline size_t pick_below(uint64_t *state, size_t limit)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return (*state >> 33) % limit;
}
