/* An SQLite database. docs/export.md describes its tables. */
#include "export.h"

#include <errno.h>
#include <sqlite3.h>
#include <stdarg.h>

#define SCHEMA_VERSION "1"

static const char schema[] =
    "PRAGMA page_size = 32768; PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA "
    "user_version = " SCHEMA_VERSION "; BEGIN;"
    "CREATE TABLE run (started_ns INTEGER, exact INTEGER, launches INTEGER);"
    "CREATE TABLE notes (note TEXT);"
    "CREATE TABLE processes (id INTEGER PRIMARY KEY, pid INTEGER, rank INTEGER, host TEXT, command "
    "TEXT, ended TEXT);"
    "CREATE TABLE kernels (id INTEGER PRIMARY KEY, symbol TEXT, name TEXT, label TEXT, origin "
    "TEXT, built TEXT, library TEXT, "
    "variants INTEGER, launches INTEGER, from_graphs INTEGER, gpu_ns INTEGER);"
    "CREATE TABLE counts (process INTEGER REFERENCES processes, kernel INTEGER REFERENCES kernels, "
    "shape TEXT, stream TEXT, "
    "device TEXT, thread TEXT, phase TEXT, range TEXT, line TEXT, function TEXT, stack TEXT, "
    "call TEXT, launches INTEGER, "
    "from_graphs INTEGER, timed_launches INTEGER, gpu_ns INTEGER, gpu_min_ns INTEGER, gpu_max_ns "
    "INTEGER);"
    "CREATE TABLE operations (process INTEGER REFERENCES processes, kind TEXT, detail TEXT, thread "
    "TEXT, phase TEXT, range TEXT, "
    "line TEXT, function TEXT, stack TEXT, call TEXT, count INTEGER, bytes INTEGER, host_ns "
    "INTEGER);"
    "CREATE TABLE calls (name TEXT, library TEXT, nested INTEGER, count INTEGER, failed INTEGER, "
    "host_ns INTEGER, launches INTEGER);"
    "CREATE TABLE compiles (process INTEGER REFERENCES processes, compiler TEXT, program TEXT, "
    "repeat INTEGER, log TEXT, "
    "start_ns INTEGER, host_ns INTEGER, ok INTEGER, late INTEGER, launches INTEGER, function TEXT);"
    "CREATE TABLE loads (process INTEGER REFERENCES processes, call TEXT, format TEXT, bytes "
    "INTEGER, library TEXT, "
    "start_ns INTEGER, host_ns INTEGER, ok INTEGER, late INTEGER, launches INTEGER, function TEXT);"
    "CREATE TABLE subjects (id INTEGER PRIMARY KEY, process INTEGER REFERENCES processes, kind "
    "TEXT, name TEXT, kernel INTEGER REFERENCES kernels);"
    "CREATE TABLE host_events (id INTEGER PRIMARY KEY, subject INTEGER REFERENCES subjects, tid "
    "INTEGER, start_ns INTEGER, host_ns INTEGER);"
    "CREATE TABLE gpu_events (subject INTEGER REFERENCES subjects, launch INTEGER REFERENCES "
    "host_events, device INTEGER, "
    "stream INTEGER, start_ns INTEGER, gpu_ns INTEGER);";

/* X(table, a letter for each column: i for an integer, t for text) */
// clang-format off
#define TABLES(X)                  \
    X(run, "iii")                  \
    X(notes, "t")                  \
    X(processes, "iiittt")         \
    X(kernels, "ittttttiiii")      \
    X(counts, "iittttttttttiiiiii") \
    X(operations, "itttttttttiii")  \
    X(calls, "ttiiiii")            \
    X(compiles, "ittitiiiiit")     \
    X(loads, "ittitiiiiit")        \
    X(subjects, "iitti")           \
    X(host_events, "iiiii")        \
    X(gpu_events, "iiiiii")
// clang-format on

enum table {
#define X(table, columns) TABLE_##table,
    TABLES(X)
#undef X
    TABLE_COUNT
};

static const char *const column_types[] = {
#define X(table, columns) columns,
    TABLES(X)
#undef X
};

enum {
    BATCH_ROWS = 64,
    MOST_EVENT_COLUMNS = 6
};

/* Rows of events wait here, since starting a statement costs more than its row does. */
struct batch {
    enum table table;
    sqlite3_stmt *insert;
    size_t count;
    int64_t values[BATCH_ROWS * MOST_EVENT_COLUMNS];
};

struct database {
    sqlite3 *handle;
    sqlite3_stmt *inserts[TABLE_COUNT];
    struct batch host_events, gpu_events;
    struct index ids; /* of processes and kernels */
    int64_t process, subjects;
    const char *error;
};

#define NO_NUMBER INT64_MIN
#define I(number) ((int64_t)(number))
#define IF(is_known, number) ((is_known) ? I(number) : NO_NUMBER)

static void check(struct database *database, int result)
{
    if (database->error || result == SQLITE_OK || result == SQLITE_DONE)
        return;
    /* SQLite calls nearly every cause a "disk I/O error". */
    database->error = result == SQLITE_IOERR && errno ? strerror(errno) : sqlite3_errstr(result);
}

static void bind_number(sqlite3_stmt *statement, int position, int64_t number)
{
    if (number == NO_NUMBER)
        sqlite3_bind_null(statement, position);
    else
        sqlite3_bind_int64(statement, position, number);
}

/* Takes an int64_t or a string for each column. */
static void insert(struct database *database, enum table table, ...)
{
    sqlite3_stmt *statement = database->inserts[table];
    if (database->error)
        return;
    va_list values;
    va_start(values, table);
    for (int i = 0; column_types[table][i]; i++) {
        if (column_types[table][i] == 't')
            sqlite3_bind_text(statement, i + 1, va_arg(values, const char *), -1, SQLITE_STATIC);
        else
            bind_number(statement, i + 1, va_arg(values, int64_t));
    }
    va_end(values);
    check(database, sqlite3_step(statement));
    sqlite3_reset(statement);
}

static void flush(struct database *database, struct batch *batch)
{
    size_t columns = strlen(column_types[batch->table]);
    bool is_full = batch->count == BATCH_ROWS * columns;
    sqlite3_stmt *statement = is_full ? batch->insert : database->inserts[batch->table];
    int at_once = (int)(is_full ? batch->count : columns);
    for (size_t done = 0; !database->error && done < batch->count; done += at_once) {
        for (int i = 0; i < at_once; i++)
            bind_number(statement, i + 1, batch->values[done + i]);
        check(database, sqlite3_step(statement));
        sqlite3_reset(statement);
    }
    batch->count = 0;
}

static void insert_later(struct database *database, struct batch *batch, const int64_t *row)
{
    size_t columns = strlen(column_types[batch->table]);
    memcpy(batch->values + batch->count, row, columns * sizeof *row);
    batch->count += columns;
    if (batch->count == BATCH_ROWS * columns)
        flush(database, batch);
}

static sqlite3_stmt *prepare_insert(struct database *database, enum table table, int rows)
{
#define X(table, columns) #table,
    static const char *const names[] = {TABLES(X)};
#undef X
    sqlite3_str *text = sqlite3_str_new(NULL);
    /* OR FAIL needs no journal of the statement. */
    sqlite3_str_appendf(text, "INSERT OR FAIL INTO %s VALUES ", names[table]);
    for (int row = 0; row < rows; row++) {
        sqlite3_str_appendall(text, row ? ",(" : "(");
        for (const char *column = column_types[table]; *column; column++)
            sqlite3_str_appendall(text, column[1] ? "?," : "?)");
    }
    char *sql = must(sqlite3_str_finish(text));
    sqlite3_stmt *statement = NULL;
    check(database, sqlite3_prepare_v2(database->handle, sql, -1, &statement, NULL));
    sqlite3_free(sql);
    return statement;
}

static void prepare(struct database *database)
{
    check(database, sqlite3_exec(database->handle, schema, NULL, NULL, NULL));
    for (enum table table = 0; table < TABLE_COUNT; table++)
        database->inserts[table] = prepare_insert(database, table, 1);
    database->host_events.insert = prepare_insert(database, TABLE_host_events, BATCH_ROWS);
    database->gpu_events.insert = prepare_insert(database, TABLE_gpu_events, BATCH_ROWS);
}

static int64_t id_of(const struct database *database, const void *thing)
{
    uint64_t id = index_number(&database->ids, digest_of_pointer(thing));
    return IF(id, id);
}

static void insert_definitions(struct database *database, const struct census *census)
{
    for (size_t i = 0; i < census->processes.count; i++) {
        const struct process *process = census->processes.items[i];
        SLOT(&database->ids, digest_of_pointer(process))->number = i + 1;
        insert(database, TABLE_processes, I(i + 1), I(process->facts.pid),
               IF(process->facts.rank >= 0, process->facts.rank), process->host, process->command,
               ending_name(process->ended));
    }
    for (size_t i = 0; i < census->kernels.count; i++) {
        struct kernel *kernel = census->kernels.items[i];
        if ((!kernel->launches && !kernel->gpu.count) || !census_shows(census, kernel))
            continue;
        char *name = kernel_full_name(kernel);
        SLOT(&database->ids, digest_of_pointer(kernel))->number = i + 1;
        insert(database, TABLE_kernels, I(i + 1), kernel->symbol, name, kernel->label,
               kernel->origin, built_name(kernel->built), kernel->library, I(kernel->variants),
               I(kernel->launches), I(kernel->from_graphs),
               IF(kernel->gpu.count, kernel->gpu.total_ns));
        free(name);
    }
    vector_each(call, &census->calls) {
        for (int nested = 0; nested < 2; nested++) {
            const struct call_counts *counts = nested ? &call->nested : &call->own;
            if (counts->count)
                insert(database, TABLE_calls, call->name, call->library, I(nested),
                       I(counts->count), I(counts->failed), I(counts->host_ns),
                       I(counts->launches));
        }
    }
}

static void insert_fact(struct database *database, const struct fact *fact)
{
    char *keys[BY_KEYS] = {0};
    for (enum group_key by = 0; by < BY_KEYS; by++)
        if (fact->keys[by] && !fact->keys[by]->is_placeholder)
            keys[by] = group_key(fact->keys[by], by);
#define CONTEXT                                                                        \
    keys[BY_THREAD], keys[BY_PHASE], keys[BY_RANGE], keys[BY_LINE], keys[BY_FUNCTION], \
        keys[BY_STACK], keys[BY_CALL]
    const struct gpu_time *gpu = &fact->gpu;
    if (fact->kernel)
        insert(database, TABLE_counts, id_of(database, fact->process),
               id_of(database, fact->kernel), keys[BY_SHAPE], keys[BY_STREAM], keys[BY_DEVICE],
               CONTEXT, I(fact->launches), I(fact->from_graphs), I(gpu->count),
               IF(gpu->count, gpu->total_ns), IF(gpu->count, gpu->min_ns),
               IF(gpu->count, gpu->max_ns));
    else
        insert(database, TABLE_operations, id_of(database, fact->process),
               operation_name(fact->operation), operation_detail(fact->operation), CONTEXT,
               I(fact->amounts.count),
               IF(work_has_bytes(operation_class(fact->operation)), fact->amounts.bytes),
               I(fact->amounts.host_ns));
    for (enum group_key by = 0; by < BY_KEYS; by++)
        free(keys[by]);
}

#define EVENT(event)                                                              \
    I(event_since_start(census, event)), I((event)->ns), I((event)->result == 0), \
        IF(census->late_is_defined, (event)->late), I((event)->launches), (event)->function

static void insert_code(struct database *database, const struct census *census)
{
    vector_each(each, &census->builds) {
        const struct build *build = *each;
        if (event_is_shown(census, &build->event, build->program))
            insert(database, TABLE_compiles, id_of(database, build->event.process),
                   compiler_name(build->compiler), build->program, I(build->repeat), build->log,
                   EVENT(&build->event));
    }
    vector_each(each, &census->loads) {
        const struct load *load = *each;
        if (event_is_shown(census, &load->event, load->file))
            insert(database, TABLE_loads, id_of(database, load->event.process), load->function,
                   image_format_name(load->image.format), IF(load->image.size, load->image.size),
                   load_library(load), EVENT(&load->event));
    }
}

static void insert_moment(void *data, const struct moment *moment)
{
    struct database *database = data;
    struct subject *subject = moment->subject;
    if (!subject->memo) {
        subject->memo = NEW(int64_t);
        *(int64_t *)subject->memo = ++database->subjects;
        insert(database, TABLE_subjects, database->subjects, database->process,
               moment_kind_name(subject->kind), subject->name, id_of(database, subject->kernel));
    }
    int64_t subject_id = *(const int64_t *)subject->memo;
    int64_t first_id = (database->process - 1) << 32;
    if (subject->kind == MOMENT_KERNEL)
        insert_later(database, &database->gpu_events,
                     (int64_t[]){subject_id, IF(moment->launch, first_id + moment->launch->id),
                                 moment->device, moment->stream, moment->start_ns,
                                 moment->duration_ns});
    else
        insert_later(database, &database->host_events,
                     (int64_t[]){first_id + moment->id, subject_id, moment->tid, moment->start_ns,
                                 IF(moment->duration_ns >= 0, moment->duration_ns)});
}

const char *export_sqlite(const struct export *export)
{
    if (!export->path)
        return "SQLite needs a regular file: use -o FILE";
    const struct census *census = export->census;
    struct database database = {.host_events.table = TABLE_host_events,
                                .gpu_events.table = TABLE_gpu_events};
    /* With no "./" a name that starts with "file:" would be read as a URI. */
    char *path = text_format("%s%s", *export->path == '/' ? "" : "./", export->path);
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    check(&database, sqlite3_open_v2(path, &database.handle, SQLITE_OPEN_READWRITE, NULL));
    free(path);
    prepare(&database);

    insert(&database, TABLE_run, I(census->started_ns), I(census->exact),
           I(census->totals.launches));
    insert_definitions(&database, census);
    vector_each(fact, &census->facts)
        insert_fact(&database, *fact);
    insert_code(&database, census);
    const char *failure = NULL;
    for (size_t i = 0; !failure && !database.error && i < census->processes.count; i++) {
        database.process = I(i + 1);
        failure = export_moments(export, i, insert_moment, &database);
    }
    flush(&database, &database.host_events);
    flush(&database, &database.gpu_events);
    vector_each(note, &census->notes)
        insert(&database, TABLE_notes, *note);

    check(&database, sqlite3_exec(database.handle, "COMMIT", NULL, NULL, NULL));
    for (enum table table = 0; table < TABLE_COUNT; table++)
        sqlite3_finalize(database.inserts[table]);
    sqlite3_finalize(database.host_events.insert);
    sqlite3_finalize(database.gpu_events.insert);
    check(&database, sqlite3_close(database.handle));
    index_free(&database.ids);
    return failure ? failure : database.error;
}
