/* Exports an SQLite database. docs/reference/exports.md describes its tables. */
#include "census/tables/code_tables.h"
#include "census/tables/fact_tables.h"
#include "census/tables/host_tables.h"
#include "census/tables/kernel_tables.h"
#include "census/tables/report_table.h"
#include "formats/export.h"

#include <errno.h>
#include <sqlite3.h>

static const char opening[] = "PRAGMA page_size = 32768; PRAGMA journal_mode = OFF;"
                              "PRAGMA synchronous = OFF; PRAGMA user_version = 1; BEGIN;";

enum {
    BATCH_ROWS = 64
};

/* A library function has one row for the program's own calls, and one for nested calls. */
struct call_row {
    const struct library_call *call;
    const struct call_counts *counts;
};

struct event_row {
    struct timeline_event event;
    int64_t process, subject;
    int64_t id, launch; /* 0 for no launch */
};

/* clang-format off */

#define CALL_COLUMNS(X)                                                                            \
    X(name, NULL, NAME, IN_SQLITE, as_text(it->call->name))                                        \
    X(library, NULL, WORDS, IN_SQLITE, as_text(it->call->library))                                 \
    X(nested, NULL, FLAG, IN_SQLITE, as_number(it->counts == &it->call->nested))                   \
    CALL_COUNT_COLUMNS(X, *it->counts, true)
DEFINE_TABLE(call_rows, struct call_row, CALL_COLUMNS);

#define ID(X, key, value, link) X(key, NULL, ID, IN_SQLITE, value, .constraint = (link))

#define SUBJECT_COLUMNS(X)                                                                         \
    ID(X, id, as_number(it->subject), "PRIMARY KEY")                                               \
    ID(X, process, as_number(it->process), "REFERENCES processes")                                 \
    X(kind, NULL, WORDS, IN_SQLITE, as_text(event_kind_name(it->event.subject->kind)))             \
    X(name, NULL, NAME, IN_SQLITE, as_text(it->event.subject->name))                               \
    ID(X, kernel, kernel_id(it->event.subject->kernel, view), "REFERENCES kernels")

#define HOST_EVENT_COLUMNS(X)                                                                      \
    ID(X, id, as_number(it->id), "PRIMARY KEY")                                                    \
    ID(X, subject, as_number(it->subject), "REFERENCES subjects")                                  \
    X(tid, NULL, ID, IN_SQLITE, as_number(it->event.tid))                                          \
    X(start_ns, NULL, NS, IN_SQLITE, as_number(it->event.start_ns))                                \
    X(host_ns, NULL, NS, IN_SQLITE, as_count(it->event.duration_ns))

#define GPU_EVENT_COLUMNS(X)                                                                       \
    ID(X, subject, as_number(it->subject), "REFERENCES subjects")                                  \
    ID(X, launch, unless_zero(it->launch), "REFERENCES host_events")                               \
    X(device, NULL, ID, IN_SQLITE, as_number(it->event.device))                                    \
    X(stream, NULL, ID, IN_SQLITE, as_number(it->event.stream))                                    \
    X(start_ns, NULL, NS, IN_SQLITE, as_number(it->event.start_ns))                                \
    X(gpu_ns, NULL, NS, IN_SQLITE, as_number(it->event.duration_ns))

/* clang-format on */

static struct value kernel_id(const struct kernel *kernel, const struct view *view)
{
    return kernel && kernel_table.is_listed(kernel, view) ? as_count(kernel->position + 1)
                                                          : NO_VALUE;
}

DEFINE_TABLE(subject_rows, struct event_row, SUBJECT_COLUMNS);
DEFINE_TABLE(host_event_rows, struct event_row, HOST_EVENT_COLUMNS);
DEFINE_TABLE(gpu_event_rows, struct event_row, GPU_EVENT_COLUMNS);

struct database {
    sqlite3 *handle;
    struct view view;
    const char *error;
};

/* Writes the rows of one table. Starting a statement takes longer than a row does, so one statement
 * inserts many rows. */
struct writer {
    struct database *database;
    const char *name;
    const struct table *table;
    column_list columns;
    sqlite3_stmt *full_batch;
    VECTOR(struct value) batch;
};

static void check(struct database *database, int result)
{
    if (database->error || result == SQLITE_OK || result == SQLITE_DONE)
        return;
    /* SQLite calls nearly every cause a "disk I/O error". */
    database->error = result == SQLITE_IOERR && errno ? strerror(errno) : sqlite3_errstr(result);
}

static sqlite3_stmt *prepare(struct database *database, sqlite3_str *text)
{
    char *sql = must(sqlite3_str_finish(text));
    sqlite3_stmt *statement = NULL;
    check(database, sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL));
    sqlite3_free(sql);
    return statement;
}

static sqlite3_stmt *prepare_insert(const struct writer *writer, size_t rows)
{
    sqlite3_str *text = sqlite3_str_new(NULL);
    /* With OR FAIL, SQLite keeps no journal of the statement. */
    sqlite3_str_appendf(text, "INSERT OR FAIL INTO %s VALUES ", writer->name);
    for (size_t row = 0; row < rows; row++) {
        sqlite3_str_appendall(text, row ? ",(" : "(");
        for (size_t left = writer->columns.count; left-- > 0;)
            sqlite3_str_appendall(text, left ? "?," : "?)");
    }
    return prepare(writer->database, text);
}

static struct writer create_table(struct database *database, const char *name,
                                  const struct table *table)
{
    struct writer writer = {database, name, table,
                            .columns = table_columns(table, &database->view)};
    sqlite3_str *text = sqlite3_str_new(NULL);
    sqlite3_str_appendf(text, "CREATE TABLE %s (", name);
    vector_each(each, &writer.columns) {
        const struct column *column = each->column;
        sqlite3_str_appendf(text, "%s%s %s", each == writer.columns.items ? "" : ", ", each->name,
                            type_is_text(column->type)   ? "TEXT"
                            : type_is_real(column->type) ? "REAL"
                                                         : "INTEGER");
        if (column->constraint)
            sqlite3_str_appendf(text, " %s", column->constraint);
    }
    sqlite3_str_appendall(text, ")");
    sqlite3_stmt *create = prepare(database, text);
    check(database, sqlite3_step(create));
    sqlite3_finalize(create);
    writer.full_batch = prepare_insert(&writer, BATCH_ROWS);
    return writer;
}

static void insert_batch(struct writer *writer, sqlite3_stmt *statement)
{
    for (int i = 1; (size_t)i <= writer->batch.count; i++) {
        const struct value *value = &writer->batch.items[i - 1];
        if (!value->is_known)
            sqlite3_bind_null(statement, i);
        else if (type_is_text(value->type))
            sqlite3_bind_text(statement, i, value->text, -1, value->owned ? free : SQLITE_STATIC);
        else if (type_is_real(value->type))
            sqlite3_bind_double(statement, i, value->real);
        else
            sqlite3_bind_int64(statement, i, value->number);
    }
    if (!writer->database->error)
        check(writer->database, sqlite3_step(statement));
    sqlite3_reset(statement);
    writer->batch.count = 0;
}

static void add_row(struct writer *writer, const void *row)
{
    vector_each(each, &writer->columns)
        *APPEND(&writer->batch) =
            table_value(writer->table, each->column, row, &writer->database->view);
    if (writer->batch.count == BATCH_ROWS * writer->columns.count)
        insert_batch(writer, writer->full_batch);
}

static void finish_table(struct writer *writer)
{
    if (writer->batch.count) {
        sqlite3_stmt *rest = prepare_insert(writer, writer->batch.count / writer->columns.count);
        insert_batch(writer, rest);
        sqlite3_finalize(rest);
    }
    sqlite3_finalize(writer->full_batch);
    free(writer->batch.items);
    free(writer->columns.items);
}

static void add_rows(struct writer *writer, struct value list)
{
    row_list rows = table_rows(writer->table, list, &writer->database->view, NULL);
    vector_each(row, &rows)
        add_row(writer, *row);
    free((void *)rows.items);
    finish_table(writer);
}

static void write_table(struct database *database, const char *name, const struct table *table,
                        struct value list)
{
    struct writer writer = create_table(database, name, table);
    add_rows(&writer, list);
}

static void write_calls(struct database *database, const struct census *census)
{
    struct writer calls = create_table(database, "calls", &call_rows);
    vector_each(call, &census->calls) {
        if (call->own.count)
            add_row(&calls, &(struct call_row){call, &call->own});
        if (call->nested.count)
            add_row(&calls, &(struct call_row){call, &call->nested});
    }
    finish_table(&calls);
}

static void write_code(struct database *database, const struct census *census)
{
    struct writer builds = create_table(database, "compiles", &build_table);
    struct writer loads = create_table(database, "loads", &load_table);
    code_event_list events = code_events(census);
    vector_each(event, &events)
        add_row(event->build ? &builds : &loads, event->event);
    free(events.items);
    finish_table(&builds);
    finish_table(&loads);
}

struct timeline_writers {
    struct writer subjects, host_events, gpu_events;
    int64_t process, last_subject;
};

static void add_event(void *data, const struct timeline_event *event)
{
    struct timeline_writers *writers = data;
    int64_t first_id = (writers->process - 1) << 32;
    struct event_row row = {*event, writers->process, .id = first_id + event->id,
                            .launch = event->launch ? first_id + event->launch->id : 0};
    if (!event->subject->memo) {
        event->subject->memo = NEW(int64_t);
        row.subject = *(int64_t *)event->subject->memo = ++writers->last_subject;
        add_row(&writers->subjects, &row);
    }
    row.subject = *(const int64_t *)event->subject->memo;
    add_row(event->subject->kind == EVENT_KERNEL ? &writers->gpu_events : &writers->host_events,
            &row);
}

static const char *write_timeline(struct database *database, const struct export *export)
{
    struct timeline_writers writers = {0};
    writers.subjects = create_table(database, "subjects", &subject_rows);
    writers.host_events = create_table(database, "host_events", &host_event_rows);
    writers.gpu_events = create_table(database, "gpu_events", &gpu_event_rows);
    const char *failure = NULL;
    for (size_t i = 0; !failure && !database->error && i < export->census->processes.count; i++) {
        writers.process = (int64_t)i + 1;
        failure = export->visit_timeline(export, i, add_event, &writers);
    }
    finish_table(&writers.subjects);
    finish_table(&writers.host_events);
    finish_table(&writers.gpu_events);
    return failure;
}

const char *export_sqlite(const struct export *export)
{
    if (!export->path)
        return "SQLite needs a regular file: use -o FILE";
    const struct census *census = export->census;
    struct database database = {.view = {.census = census, .format = FORMAT_SQLITE}};
    /* With no "./" a name that starts with "file:" would be read as a URI. */
    char *path = text_format("%s%s", *export->path == '/' ? "" : "./", export->path);
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    check(&database, sqlite3_open_v2(path, &database.handle, SQLITE_OPEN_READWRITE, NULL));
    free(path);
    check(&database, sqlite3_exec(database.handle, opening, NULL, NULL, NULL));

    write_table(&database, "run", &report_table, ONE_ROW(census));
    struct writer notes = create_table(&database, "notes", &text_table);
    write_table(&database, "processes", &process_table, POINTERS(census->processes));
    write_table(&database, "kernels", &kernel_table, POINTERS(census->kernels));
    write_table(&database, "counts", &kernel_fact_table, POINTERS(census->facts));
    write_table(&database, "operations", &operation_fact_table, POINTERS(census->facts));
    write_calls(&database, census);
    write_code(&database, census);
    const char *failure = write_timeline(&database, export);
    /* Reading the timeline may have added notes. */
    add_rows(&notes, POINTERS(census->notes));

    check(&database, sqlite3_exec(database.handle, "COMMIT", NULL, NULL, NULL));
    check(&database, sqlite3_close(database.handle));
    return failure ? failure : database.error;
}
