/* Takes snapshots of tables, and subtracts one from another. */
#include "census/tables/snapshot.h"

/* No count, address or real number of ours has either of these bit patterns. */
#define CELL_UNKNOWN INT64_MIN
#define CELL_MIXED (INT64_MIN + 1) /* the merged rows disagree */

static bool is_sum(const struct column *column)
{
    return column->merge == MERGE_SUM || column->merge == MERGE_ROUNDED_SUM;
}

static bool has_cell(const struct column *column)
{
    return is_sum(column) || column->merge == MERGE_SAME;
}

/* Counts the cells before `end`, or all of them. */
static size_t cells_before(const struct table *table, const struct column *end)
{
    size_t count = 0;
    for (const struct column *column = table->columns; column->key && column != end; column++)
        count += has_cell(column);
    return count;
}

static struct snapshot_row *row_for(struct snapshot *snapshot, struct digest identity,
                                    const struct table *table)
{
    union index_value *slot = SLOT(&snapshot->by_identity, identity);
    if (!slot->pointer) {
        struct snapshot_row *row =
            must(calloc(1, sizeof *row + cells_before(table, NULL) * sizeof *row->cells));
        row->identity = identity;
        row->table = table;
        slot->pointer = *APPEND(&snapshot->rows) = row;
    }
    return slot->pointer;
}

uint64_t snapshot_count(const struct snapshot_row *row, const struct column *column)
{
    return row ? (uint64_t)row->cells[cells_before(row->table, column)] : 0;
}

struct value snapshot_property(const struct snapshot_row *row, const struct column *column)
{
    int64_t cell = row && row->rows ? row->cells[cells_before(row->table, column)] : CELL_UNKNOWN;
    return (struct value){.type = column->type, .is_known = cell > CELL_MIXED, .number = cell};
}

void snapshot_add(struct snapshot *snapshot, struct digest identity, const struct table *table,
                  const void *row, const struct view *view)
{
    struct snapshot_row *merged = row_for(snapshot, identity, table);
    int64_t *cell = merged->cells;
    table_each(column, table) {
        if (!has_cell(column))
            continue;
        struct value value = {.type = column->type};
        if (column_exists(column, view))
            value = table_value(table, column, row, view);
        if (is_sum(column))
            add_to((uint64_t *)cell, value.is_known ? value.number : 0);
        else if (!merged->rows)
            *cell = value.is_known ? value.number : CELL_UNKNOWN;
        else if (!values_are_equal(snapshot_property(merged, column), value))
            *cell = CELL_MIXED;
        cell++;
    }
    if (!merged->rows++)
        merged->first = row;
}

void snapshot_subtract(struct snapshot *later, const struct snapshot *earlier)
{
    vector_each(row, &earlier->rows)
        row_for(later, (*row)->identity, (*row)->table)->before = *row;
}

void snapshot_detach(struct snapshot *snapshot)
{
    vector_each(row, &snapshot->rows)
        (*row)->before = NULL;
    index_free(&snapshot->by_identity);
}

void snapshot_free(struct snapshot *snapshot)
{
    vector_each(row, &snapshot->rows)
        free(*row);
    free((void *)snapshot->rows.items);
    index_free(&snapshot->by_identity);
    index_free(&snapshot->names);
    index_free_with_values(&snapshot->texts);
    *snapshot = (struct snapshot){0};
}

static struct digest extended(struct digest digest, const void *bytes, size_t size)
{
    return digest_of(bytes, size, digest.low ^ digest.high);
}

static struct digest with_value(struct digest identity, const struct column *column,
                                struct value value, const struct view *view)
{
    if (!value.is_known)
        return extended(identity, "", 0);
    if (type_is_text(value.type))
        return extended(identity, value.text, strlen(value.text) + 1);
    if (value.type != TYPE_LIST)
        return extended(identity, &value.number, sizeof value.number);
    const struct table *items = column->table;
    for (size_t i = 0; i < value.count; i++)
        identity = with_value(identity, items->columns,
                              table_value(items, items->columns, value_row(value, i), view), view);
    return identity;
}

/* A row on the way through nested tables. Its identity includes those of the rows around it. */
struct visit {
    struct snapshot *snapshot;
    const struct view *view;
    const struct table *table;
    const void *row;
    struct digest identity;
    const char *name; /* for messages: the outermost identity that is a text */
};

static void find_identity(struct visit *visit)
{
    bool is_identified = false;
    table_each(column, visit->table) {
        if (column->merge != MERGE_IDENTITY &&
            (column->merge != MERGE_SECOND_IDENTITY || is_identified))
            continue;
        struct value value = table_value(visit->table, column, visit->row, visit->view);
        visit->identity = with_value(visit->identity, column, value, visit->view);
        if (!visit->name && value.is_known && type_is_text(value.type))
            visit->name = text_pool_add(&visit->snapshot->texts, value.text);
        is_identified = value.is_known;
        free(value.owned);
    }
}

static void walk(struct visit visit, void (*act)(const struct visit *visit))
{
    find_identity(&visit);
    act(&visit);
    table_each(column, visit.table) {
        if (column->merge != MERGE_ROWS || !column_exists(column, visit.view))
            continue;
        struct value value = table_value(visit.table, column, visit.row, visit.view);
        struct visit inner = visit;
        inner.table = column->table;
        inner.identity = extended(visit.identity, column->key, strlen(column->key));
        /* A row with no counters counts only by being listed, as a compile does. */
        bool must_be_listed =
            !visit.view->get && inner.table->is_listed && !cells_before(inner.table, NULL);
        if (!cells_before(inner.table, NULL))
            inner.name = column->key;
        size_t count = !value.is_known ? 0 : value.type == TYPE_LIST ? value.count : 1;
        for (size_t i = 0; i < count; i++) {
            inner.row = value.type == TYPE_LIST ? value_row(value, i) : value.rows;
            if (!must_be_listed || inner.table->is_listed(inner.row, visit.view))
                walk(inner, act);
        }
        free(value.owned);
    }
}

static void add_row(const struct visit *visit)
{
    snapshot_add(visit->snapshot, visit->identity, visit->table, visit->row, visit->view);
    SLOT(&visit->snapshot->names, visit->identity)->pointer = (void *)visit->name;
}

struct snapshot snapshot_take(const struct table *table, const void *row, const struct view *view)
{
    struct snapshot snapshot = {0};
    walk((struct visit){&snapshot, view, table, row, .identity = digest_of_text("")}, add_row);
    return snapshot;
}

const char *snapshot_shrunk(const struct snapshot *later, const struct snapshot *earlier)
{
    vector_each(each, &later->rows) {
        const struct snapshot_row *row = *each;
        const char *name = index_pointer(&earlier->names, row->identity);
        table_each(column, row->table)
            if (column->merge == MERGE_SUM && snapshot_growth(row, column) < 0)
                return name ? name : column->key;
        if (row->before && row->before->rows > row->rows && !cells_before(row->table, NULL))
            return name;
    }
    return NULL;
}

/* The first sum of a row counts the things that its other columns describe. */
struct first_sum {
    bool is_found;
    int64_t before, after;
};

/* Rows with one identity share its growth, and none gets more than it had. */
static struct first_sum write_sums(const struct visit *visit, struct snapshot_row *merged)
{
    struct first_sum first = {0};
    table_each(column, visit->table) {
        if (!is_sum(column) || !column_exists(column, visit->view))
            continue;
        struct value field = table_value(visit->table, column, visit->row, visit->view);
        int64_t growth = snapshot_growth(merged, column);
        int64_t kept = growth < 0 ? 0 : growth < field.number ? growth : field.number;
        if (!first.is_found)
            first = (struct first_sum){true, field.number, kept};
        if (column->merge == MERGE_ROUNDED_SUM && !first.after)
            kept = 0;
        merged->cells[cells_before(visit->table, column)] -= kept;
        if (field.field)
            value_store(field, as_number(kept));
    }
    return first;
}

static void write_row(const struct visit *visit)
{
    struct snapshot_row *merged = index_pointer(&visit->snapshot->by_identity, visit->identity);
    struct first_sum first = write_sums(visit, merged);
    table_each(column, visit->table) {
        if (column->merge != MERGE_DISTINCT || first.after == first.before)
            continue;
        struct value field = table_value(visit->table, column, visit->row, visit->view);
        if (!first.after || field.number > 1)
            value_store(field, known_if(!first.after, as_number(0)));
    }
    bool is_new = merged->rows > (merged->before ? merged->before->rows : 0);
    merged->rows -= is_new;
    if (visit->table->after_subtraction)
        visit->table->after_subtraction((void *)visit->row, is_new, visit->view);
}

void snapshot_write_back(struct snapshot *later, const struct table *table, void *row,
                         const struct view *view)
{
    walk((struct visit){later, view, table, row, .identity = digest_of_text("")}, write_row);
}
