/* An SQLite database. docs/export.md describes its tables. */
#include "export.h"

#include <sqlite3.h>
#include <stdarg.h>

#define SCHEMA_VERSION "1"

static const char schema[] =
    "PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF; PRAGMA user_version = " SCHEMA_VERSION
    "; BEGIN;"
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
    "launches INTEGER, "
    "from_graphs INTEGER, timed_launches INTEGER, gpu_ns INTEGER, gpu_min_ns INTEGER, gpu_max_ns "
    "INTEGER);"
    "CREATE TABLE operations (process INTEGER REFERENCES processes, kind TEXT, detail TEXT, thread "
    "TEXT, phase TEXT, range TEXT, "
    "line TEXT, function TEXT, stack TEXT, count INTEGER, bytes INTEGER, host_ns INTEGER);"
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
#define TABLES(X)                                                                           \
    X(run, "iii")                                                                           \
    X(notes, "t")                                                                           \
    X(processes, "iiittt")                                                                  \
    X(kernels, "ittttttiiii")                                                               \
    X(counts, "iitttttttttiiiiii") X(operations, "ittttttttiii") X(compiles, "ittitiiiiit") \
        X(loads, "ittitiiiiit") X(subjects, "iitti") X(host_events, "iiiii")                \
            X(gpu_events, "iiiiii")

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

struct database {
    sqlite3 *handle;
    sqlite3_stmt *inserts[TABLE_COUNT];
    struct index ids; /* of processes and kernels */
    int64_t process, subjects;
    int error;
};

#define NO_NUMBER INT64_MIN
#define I(number) ((int64_t)(number))
#define IF(is_known, number) ((is_known) ? I(number) : NO_NUMBER)

static void check(struct database *database, int result)
{
    if (!database->error && result != SQLITE_OK && result != SQLITE_DONE)
        database->error = result;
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
        int64_t number = column_types[table][i] == 'i' ? va_arg(values, int64_t) : NO_NUMBER;
        if (column_types[table][i] == 't')
            sqlite3_bind_text(statement, i + 1, va_arg(values, const char *), -1, SQLITE_STATIC);
        else if (number == NO_NUMBER)
            sqlite3_bind_null(statement, i + 1);
        else
            sqlite3_bind_int64(statement, i + 1, number);
    }
    va_end(values);
    check(database, sqlite3_step(statement));
    sqlite3_reset(statement);
}

static void prepare(struct database *database)
{
#define X(table, columns) #table,
    static const char *const names[] = {TABLES(X)};
#undef X
    static const char marks[] = "?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?";
    check(database, sqlite3_exec(database->handle, schema, NULL, NULL, NULL));
    for (enum table table = 0; table < TABLE_COUNT; table++) {
        char *sql = text_format("INSERT INTO %s VALUES (%.*s)", names[table],
                                (int)(2 * strlen(column_types[table]) - 1), marks);
        check(database,
              sqlite3_prepare_v2(database->handle, sql, -1, &database->inserts[table], NULL));
        free(sql);
    }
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
        const struct kernel *kernel = census->kernels.items[i];
        if (!kernel->launches && !kernel->gpu.count)
            continue;
        char *name = kernel_full_name(kernel);
        SLOT(&database->ids, digest_of_pointer(kernel))->number = i + 1;
        insert(database, TABLE_kernels, I(i + 1), kernel->symbol, name, kernel->label,
               kernel->origin, built_name(kernel->built), kernel->library, I(kernel->variants),
               I(kernel->launches), I(kernel->from_graphs),
               IF(kernel->gpu.count, kernel->gpu.total_ns));
        free(name);
    }
}

static void insert_fact(struct database *database, const struct fact *fact)
{
    char *keys[BY_KEYS] = {0};
    for (enum group_key by = 0; by < BY_KEYS; by++)
        if (fact->keys[by] && !fact->keys[by]->is_placeholder)
            keys[by] = group_key(fact->keys[by], by == BY_STACK ? ';' : '/');
#define CONTEXT                                                                        \
    keys[BY_THREAD], keys[BY_PHASE], keys[BY_RANGE], keys[BY_LINE], keys[BY_FUNCTION], \
        keys[BY_STACK]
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
        if (!build->event.paused)
            insert(database, TABLE_compiles, id_of(database, build->event.process),
                   compiler_name(build->compiler), build->program, I(build->repeat), build->log,
                   EVENT(&build->event));
    }
    vector_each(each, &census->loads) {
        const struct load *load = *each;
        if (!load->event.paused)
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
        insert(database, TABLE_gpu_events, subject_id,
               IF(moment->launch_id, first_id + moment->launch_id), I(moment->device),
               I(moment->stream), moment->start_ns, moment->duration_ns);
    else
        insert(database, TABLE_host_events, first_id + moment->id, subject_id, I(moment->tid),
               moment->start_ns, IF(moment->duration_ns >= 0, moment->duration_ns));
}

const char *export_sqlite(const struct export *export)
{
    if (!export->path)
        return "SQLite needs a regular file: use -o FILE";
    const struct census *census = export->census;
    struct database database = {0};
    /* With no "./" a name that starts with "file:" would be read as a URI. */
    char *path = text_format("%s%s", *export->path == '/' ? "" : "./", export->path);
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    check(&database, sqlite3_open_v2(path, &database.handle, SQLITE_OPEN_READWRITE, NULL));
    free(path);
    prepare(&database);

    insert(&database, TABLE_run, I(census->started_ns), I(census->exact),
           I(census->totals.launches));
    vector_each(note, &census->notes)
        insert(&database, TABLE_notes, *note);
    insert_definitions(&database, census);
    vector_each(fact, &census->facts)
        insert_fact(&database, *fact);
    insert_code(&database, census);
    const char *failure = NULL;
    for (size_t i = 0; !failure && !database.error && i < census->processes.count; i++) {
        database.process = I(i + 1);
        failure = export_moments(export, i, insert_moment, &database);
    }

    check(&database, sqlite3_exec(database.handle, "COMMIT", NULL, NULL, NULL));
    for (enum table table = 0; table < TABLE_COUNT; table++)
        sqlite3_finalize(database.inserts[table]);
    check(&database, sqlite3_close(database.handle));
    index_free(&database.ids);
    return failure ? failure : database.error ? sqlite3_errstr(database.error) : NULL;
}
