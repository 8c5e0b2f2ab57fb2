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

/* Remembers what it has read, so that each record is read once. One thread at a time may use it. */
struct totals_reader;

typedef void totals_visitor(const char *symbol, long long launches);

/* `*reader` is NULL at first. Unless `visit` is NULL, it is told of the launches since the reader's
 * last call, perhaps several times for one kernel. This gives false when out of memory. */
bool totals_read(struct totals_reader **reader, struct totals *totals, totals_visitor *visit);
void totals_reader_free(struct totals_reader *reader);
