/* Writes counts, times, sizes and shares for people to read. All output of kprof uses these. */
#pragma once

#include <stdint.h>

struct number_text {
    char text[80];
};

struct number_text number_count(uint64_t count);
struct number_text number_counted(uint64_t count, const char *one, const char *many);
struct number_text number_duration(uint64_t ns);
struct number_text number_bytes(uint64_t bytes);
struct number_text number_share(double fraction);

/* The text of these macros is valid only to the end of the statement. */
#define COUNT_TEXT(count) (number_count(count).text)                      /* "1,024" */
#define COUNTED(count, one, many) (number_counted(count, one, many).text) /* "3 launches" */
#define DURATION_TEXT(ns) (number_duration(ns).text)                      /* "12.5 ms" */
#define BYTES_TEXT(bytes) (number_bytes(bytes).text)                      /* "48.0 KiB" */
#define SHARE_TEXT(fraction) (number_share(fraction).text)                /* "12.5%" */

static inline double fraction_of(uint64_t part, uint64_t whole)
{
    return whole ? (double)part / (double)whole : 0;
}

static inline uint64_t smaller(uint64_t a, uint64_t b)
{
    return a < b ? a : b;
}

/* Returns what is left of `ns`, and never less than 0. */
static inline uint64_t minus(uint64_t ns, uint64_t taken)
{
    return ns - smaller(ns, taken);
}

/* Stops at INT64_MAX, because sums from a damaged trace must still fit JSON's integers. */
static inline void add_to(uint64_t *sum, uint64_t amount)
{
    if (__builtin_add_overflow(*sum, amount, sum) || *sum > INT64_MAX)
        *sum = INT64_MAX;
}

/* Compares for qsort, so that the larger number comes first. */
static inline int most_first(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}
