/* Writes the figures of both sides of `kprof diff` for people. All results are malloc'd. */
#pragma once

#include "census/tables/change.h"

/* As "400 to 450 (+50, +12.5%)". */
char *growth_text(const struct measure *count);
char *bytes_growth_text(const struct measure *bytes);
/* As "1.00 s to 1.40 s (+400.0 ms, +40%, error 31.0 ms)". */
char *time_growth_text(const struct change *change);
/* As "+50" or "-1.2 ms". */
char *signed_text(int64_t number, bool is_time);
/* As "10.0 us -> 80.0 us", or one text if both are equal. Frees both, which may be NULL. */
char *pair_text(char *old, char *new);
/* NULL if that side has launches, but no time. */
char *side_time_text(const struct change *change, enum side side);
