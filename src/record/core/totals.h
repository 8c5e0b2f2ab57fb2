/* Counts what this process has recorded so far, for kprof.h and the Python package.
 * These take no lock: records never move, and each is complete once the header counts it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The Python package declares this struct too. */
struct totals {
    uint64_t launches, compiles, loads;
    uint64_t kernelless_compiles; /* those of `compiles` that have no kernel */
    bool exact;
};

/* It may be called several times for one kernel. */
typedef void totals_visitor(const char *symbol, long long launches);

/* Reads the whole trace, and allocates nothing. `visit` may be NULL. */
struct totals totals_so_far(totals_visitor *visit);

/* Remembers what it has read, for one process. One thread at a time may use it, outside hooks. */
struct totals_reader;

/* Reads only what is new, and tells `visit` only of that. `*state` is NULL at first. This gives
 * false when out of memory. */
bool totals_read(struct totals_reader **state, struct totals *totals, totals_visitor *visit);

/* Tells the readers that a kernel's counter was handed out. This needs the lock. */
void totals_note_use(const uint64_t *count, bool is_cell);
