/* A snapshot holds the counters of some rows at one moment, and can be subtracted from another.
 * `kprof diff`, --since and `kprof top` all use this one subtraction. */
#pragma once

#include "census/tables/table.h"

/* All rows of one table that have one identity, merged. */
struct snapshot_row {
    struct digest identity;
    const struct table *table;
    const void *first;                 /* the first of these rows; NULL if it had none */
    const struct snapshot_row *before; /* after a subtraction: the earlier snapshot's, or NULL */
    uint64_t rows;
    int64_t cells[]; /* one for each column that is a sum or a property */
};

/* All zero is an empty snapshot. */
struct snapshot {
    VECTOR(struct snapshot_row *) rows;
    struct index by_identity;
    struct index names, texts;
};

/* Merges one row into the snapshot. The texts of its properties must outlive the snapshot. */
void snapshot_add(struct snapshot *snapshot, struct digest identity, const struct table *table,
                  const void *row, const struct view *view);
/* Takes `row` and every row nested in it, whatever --top and --filter show. */
struct snapshot snapshot_take(const struct table *table, const void *row, const struct view *view);
void snapshot_free(struct snapshot *snapshot);

/* Pairs each row with the row of `earlier` that has its identity. A row that only `earlier` has is
 * added, with counters of 0. The result refers to `earlier` until snapshot_detach. */
void snapshot_subtract(struct snapshot *later, const struct snapshot *earlier);
/* Keeps only what is needed to be the earlier snapshot of another subtraction. */
void snapshot_detach(struct snapshot *snapshot);

/* These take a NULL row for one that a snapshot does not have. */
uint64_t snapshot_count(const struct snapshot_row *row, const struct column *column);
struct value snapshot_property(const struct snapshot_row *row, const struct column *column);

/* How much a counter has grown, after a subtraction. */
static inline int64_t snapshot_growth(const struct snapshot_row *row, const struct column *column)
{
    return (int64_t)snapshot_count(row, column) - (int64_t)snapshot_count(row->before, column);
}

/* After subtracting `earlier`: the name of something that has shrunk, or NULL. */
const char *snapshot_shrunk(const struct snapshot *later, const struct snapshot *earlier);
/* After a subtraction: sets the counters of the rows that `later` was taken of to their growth.
 * This uses `later` up. */
void snapshot_write_back(struct snapshot *later, const struct table *table, void *row,
                         const struct view *view);
