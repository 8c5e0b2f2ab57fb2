/* Implements `kprof export`, which writes a run in another tool's format. */
#include "formats/export.h"
#include "base/clock.h"

#include "commands/commands.h"
#include "commands/export/output.h"
#include "commands/query.h"
#include "formats/print.h"
#include "run/settings.h"

#include <unistd.h>

enum {
    OPTION_TO = 0x200,
    OPTION_RUN_LABEL,
    PROGRESS_EVERY_MS = 100,
    CHART_INTERVALS = 240
};

#define X(name, needs) "|" #name
static const char format_names[] = EXPORTS(X);
#undef X

static const struct format_entry {
    const char *(*write)(const struct export *export);
    unsigned needs;
} formats[] = {
#define X(name, needs) {export_##name, needs},
    EXPORTS(X)
#undef X
};

struct request {
    struct query query;
    const struct format_entry *format;
    const char *file, *run_label;
};

static struct {
    size_t process, processes;
    long due_ms;
    bool wanted, shown;
} progress;

static long now_ms(void)
{
    return (long)(clock_ns(CLOCK_MONOTONIC) / 1000000);
}

static void show_progress(void *data, double done)
{
    (void)data;
    if (!progress.wanted || now_ms() < progress.due_ms)
        return;
    progress.due_ms = now_ms() + PROGRESS_EVERY_MS;
    progress.shown = true;
    fprintf(stderr, "\rkprof: exporting %3.0f%%",
            100 * ((double)progress.process + done) / (double)progress.processes);
}

static const char *visit_timeline(const struct export *export, size_t process,
                                  void (*visit)(void *data, const struct timeline_event *event),
                                  void *data)
{
    progress.process = process;
    progress.processes = export->census->processes.count;
    return timeline_visit(export->census, export->census->processes.items[process],
                          &(struct timeline_visitor){visit, show_progress, data});
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = state->child_inputs[1] = &request->query;
        return 0;
    case OPTION_TO:
        request->format = &formats[choice_of("--to", format_names + 1, argument)];
        return 0;
    case OPTION_RUN_LABEL:
        request->run_label = argument;
        return 0;
    case 'o':
        request->file = argument;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* A textfile collector merges all *.prom files of a folder, and drops series that are equal. The
 * file's name tells them apart, and stays the same when a later run replaces the file. */
static char *run_label_of(const struct request *request)
{
    if (request->run_label)
        return text_valid(request->run_label);
    bool is_stream = !request->file || strcmp(request->file, "-") == 0;
    char *path = is_stream ? realpath("/proc/self/fd/1", NULL) : must(strdup(request->file));
    char *name = path ? basename(path) : NULL;
    char *suffix = NULL;
    /* A script may write NAME.prom.tmp, and then rename it. */
    for (char *at = name; at && (at = strstr(at, ".prom")); at++)
        if (at[strlen(".prom")] == '\0' || at[strlen(".prom")] == '.')
            suffix = at;
    if (suffix)
        *suffix = '\0';
    char *label = text_valid(suffix ? name : "");
    free(path);
    return label;
}

int command_export(int argc, char **argv)
{
#define X(name, needs) " " #name
    static const struct argp_option options[] = {
        {"to", OPTION_TO, "FORMAT", .doc = "One of:" EXPORTS(X)},
        {"out", 'o', "FILE", .doc = "The file to write; - or none for standard output"},
        {"run-label", OPTION_RUN_LABEL, "TEXT",
         .doc = "The label `run` of every metric (default: NAME for a file NAME.prom)"},
        {0}};
#undef X
    static const struct argp_child children[] = {
        {.argp = &query_reading_options}, {.argp = &query_last_option}, {0}};
    static const struct argp parser = {options, parse_option, "[RUN...]",
                                       "Writes a run as a web page, or in another tool's format.",
                                       .children = children};
    struct request request = {0};
    int first = argc;
    argp_parse(&parser, argc, argv, 0, &first, &request);
    if (!request.format)
        FAIL("export needs --to %s", format_names + 1);
    if (request.run_label && request.format->write != export_openmetrics)
        FAIL("--run-label needs --to openmetrics");

    struct census census;
    request.query.options.keep_facts = request.format->needs & NEEDS_FACTS;
    request.query.options.pool_facts = request.format->needs & NEEDS_POOLING;
    request.query.options.keep_sources = request.format->needs & NEEDS_SOURCES;
    request.query.options.keep_history = request.format->needs & NEEDS_HISTORY;
    request.query.options.keep_holders = request.format->needs & NEEDS_HOLDERS;
    request.query.options.history_is_optional = true;
    request.query.options.most_intervals = CHART_INTERVALS;
    request.query.options.keep_callers = true;
    query_read_runs(&census, &request.query, argv + first, argc - first);
    vector_each(process, &census.processes)
        if (request.file && is_same_file(request.file, (*process)->path))
            FAIL("%s: that is one of the traces", request.file);

    struct output output = output_open(request.file);
    progress.wanted = isatty(STDERR_FILENO) && !isatty(fileno(output.stream));
    char *run_label = run_label_of(&request);
    const char *failure = request.format->write(
        &(struct export){&census, output.stream, output.temporary, visit_timeline, run_label});
    free(run_label);
    if (progress.shown)
        fputs("\r\033[K", stderr);
    bool written = output_close(&output, failure);
    if (written)
        print_notes(stderr, FORMAT_CSV, &census.notes);
    census_free(&census);
    query_free(&request.query);
    return written ? 0 : EXIT_BAD_CALL;
}
