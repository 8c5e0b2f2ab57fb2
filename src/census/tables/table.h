/* Declares tables and their columns. Every output format, the reader of saved reports and the
 * subtraction loop over these declarations, so a column is written down only once. */
#pragma once

#include "census/tables/value.h"

/* The first four are in the order of the words of --format. */
enum format {
    FORMAT_TEXT,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_MARKDOWN,
    FORMAT_SQLITE,
    FORMAT_METRICS
};

/* The formats that show a column. Markdown shows what text shows. */
enum {
    IN_LAYOUT = 0, /* only those whose layout names it */
    IN_TEXT = 1 << FORMAT_TEXT,
    IN_JSON = 1 << FORMAT_JSON,
    IN_CSV = 1 << FORMAT_CSV,
    IN_SQLITE = 1 << FORMAT_SQLITE,
    IN_ALL = IN_TEXT | IN_JSON | IN_CSV | IN_SQLITE
};

/* What happens to a column when rows are added up or subtracted. */
enum merge {
    MERGE_NONE,
    MERGE_IDENTITY,        /* tells the row from the others in its list, in every report of a run */
    MERGE_SECOND_IDENTITY, /* the same, but only where the identity before it has no value */
    MERGE_SUM,             /* a counter that only grows */
    MERGE_ROUNDED_SUM,     /* a time that is rounded at each reading, so it may seem to shrink */
    MERGE_DISTINCT,        /* a number of distinct things, which cannot be subtracted */
    MERGE_SAME,            /* a property of the code; `kprof diff` lists it when it changes */
    MERGE_ROWS,            /* an object or list whose rows are merged one by one */
};

struct column;
struct table;

/* What a table is shown for. */
struct view {
    const struct census *census;
    enum format format;
    size_t top;          /* the most rows of a long table; 0 for all */
    const char *subject; /* the heading of a column that has none of its own */
    const void *context; /* for a command's own tables */
    /* If set, the rows are not the model's, and this function gets their values. */
    struct value (*get)(const struct table *table, const struct column *column, const void *row,
                        const struct view *view);
};

struct column {
    const char *key;     /* its name in JSON, CSV and SQLite; it never changes */
    const char *heading; /* its name for people */
    enum value_type type;
    unsigned formats;
    enum merge merge;
    bool can_be_null;                      /* a saved report may have null for this sum or object */
    bool came_later;                       /* the saved report of a release lacks this key */
    bool is_detail;                        /* a narrow terminal drops it, the last one first */
    const struct table *table;             /* of an object or list */
    bool (*when)(const struct view *view); /* if this is false, the column does not exist */
    const char *constraint;                /* in SQLite */
    const char *metric, *help;             /* its name in OpenMetrics, and its longer heading */
};

struct table {
    const struct column *columns; /* up to one with no key */
    struct value (*get)(const void *row, size_t column, const struct view *view);

    /* A layout is the keys of the columns that come first, as "a b new_name=c". The format's other
     * columns follow in the order of their declaration, which is also the order in JSON.
     * "d?" is an empty column if the table has no key d. */
    const char *text_layout, *csv_layout, *sqlite_layout, *metric_labels;

    bool (*is_listed)(const void *row, const struct view *view); /* NULL lists every row */
    unsigned top_applies_to; /* the formats in which --top cuts the list short */
    enum {
        ROW_AS_OBJECT,
        ROW_AS_VALUE,  /* JSON has just the value of the only column */
        ROW_AS_MEMBER, /* JSON has one object for the list: the first column is the key */
    } json_form;
    /* Called for each row by --since. `is_new` says that the earlier report did not have it. */
    void (*after_subtraction)(void *row, bool is_new, const struct view *view);
};

/* Defines the table `name` from a macro that lists its columns, each as
 *     X(key, heading, type, formats, value, other members of struct column)
 * The value is an expression that may use `it` (the row), `census` and `view`.
 * Further arguments set other members of struct table. */
#define DEFINE_TABLE(name, row_type, COLUMNS, ...)                                          \
    static struct value name##_get(const void *row, size_t column, const struct view *view) \
    {                                                                                       \
        __attribute__((unused)) const row_type *it = row;                                   \
        __attribute__((unused)) const struct census *census = view->census;                 \
        enum {                                                                              \
            COLUMNS(COLUMN_POSITION)                                                        \
        };                                                                                  \
        COLUMNS(COLUMN_VALUE)                                                               \
        return NO_VALUE;                                                                    \
    }                                                                                       \
    static const struct column name##_columns[] = {COLUMNS(COLUMN_DECLARATION){0}};         \
    const struct table name = {.columns = name##_columns, .get = name##_get, __VA_ARGS__}

/* These define a function for `is_listed` and for `when`, from an expression like a value's. */
#define DEFINE_ROW_TEST(name, row_type, expression)                         \
    static bool name(const void *row, const struct view *view)              \
    {                                                                       \
        __attribute__((unused)) const struct census *census = view->census; \
        const row_type *it = row;                                           \
        return expression;                                                  \
    }
#define DEFINE_VIEW_TEST(name, expression)          \
    static bool name(const struct view *view)       \
    {                                               \
        const struct census *census = view->census; \
        return expression;                          \
    }

#define COLUMN_POSITION(id, ...) COLUMN_##id,
#define COLUMN_VALUE(id, title, kind, in, value, ...) \
    if (column == COLUMN_##id)                        \
        return value;
#define COLUMN_DECLARATION(id, title, kind, in, value, ...) \
    {.key = #id, .heading = (title), .type = TYPE_##kind, .formats = (in), __VA_ARGS__},

#define table_each(column, table) \
    for (const struct column *(column) = (table)->columns; (column)->key; (column)++)

static inline bool is_for_people(const struct view *view)
{
    return view->format == FORMAT_TEXT || view->format == FORMAT_MARKDOWN;
}

static inline bool column_exists(const struct column *column, const struct view *view)
{
    return !column->when || column->when(view);
}

/* The caller frees the result's `owned`. */
struct value table_value(const struct table *table, const struct column *column, const void *row,
                         const struct view *view);
/* The table must have that key. */
const struct column *table_column(const struct table *table, const char *key);

/* A column, and its name in some format. */
struct named_column {
    const struct column *column;
    char name[32];
};

typedef VECTOR(struct named_column) column_list;
typedef VECTOR(const void *) row_list;

/* For both lists, the caller frees `items`. */
column_list layout_columns(const struct table *table, const char *layout, const struct view *view);
/* The columns of the view's format, in order. */
column_list table_columns(const struct table *table, const struct view *view);
/* The rows of `list` that the view shows. `left_out` may be NULL; it gets how many --top cut off.
 */
row_list table_rows(const struct table *table, struct value list, const struct view *view,
                    size_t *left_out);

/* A list of plain texts. */
extern const struct table text_table;
