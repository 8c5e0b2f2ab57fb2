/* Implements `kprof run`, which runs a program under the preload and then prints its report. */
#include "base/clock.h"
#include "census/tables/census.h"
#include "child.h"
#include "cold.h"
#include "commands/commands.h"
#include "commands/report/print.h"
#include "commands/run/ending.h"
#include "run/folder.h"
#include "run/missing.h"
#include "run/settings.h"
#include "run/staging.h"
#include "run/wrappers.h"
#include "trace/faults.h"

#include <errno.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    OPTION_COLD = 0x200,
    OPTION_SETTING,
    DEFAULT_ROWS = 20
};

#define NO_TRACE                                                                                \
    "No process left a trace: none used CUDA, or it lost LD_PRELOAD or had a KPROF_OUT of its " \
    "own."

struct request {
    struct query query;
    bool cold;
    char **program;
};

static int key_of(enum setting_id id)
{
    return setting_table[id].short_flag ? setting_table[id].short_flag : OPTION_SETTING + (int)id;
}

static void apply_flag(enum setting_id id, const char *argument)
{
    const struct setting *setting = &setting_table[id];
    if (setting->type == SETTING_TYPE_SWITCH)
        argument = setting->default_value ? "0" : "1";
    if (!setting_parse(id, argument, NULL))
        FAIL("--%s %s: expected %s", setting->flag, argument, setting_expectation(id));
    setenv(setting->variable, argument, 1);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    for (enum setting_id id = 0; id < SETTING_COUNT; id++) {
        if (key == key_of(id)) {
            apply_flag(id, argument);
            return 0;
        }
    }
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = state->child_inputs[1] = &request->query;
        return 0;
    case OPTION_COLD:
        request->cold = true;
        return 0;
    case ARGP_KEY_ARG:
        request->program = state->argv + state->next - 1;
        state->next = state->argc;
        return 0;
    case ARGP_KEY_NO_ARGS:
        argp_error(state, "no program to run");
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void parse(struct request *request, int argc, char **argv)
{
    struct argp_option options[SETTING_COUNT + 2] = {
        [SETTING_COUNT] = {"cold", OPTION_COLD, .doc = "Start with empty compile caches"}};
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        options[id] =
            (struct argp_option){setting_table[id].flag, key_of(id), setting_table[id].argument,
                                 .doc = setting_table[id].help};
    static const struct argp_child children[] = {
        {.argp = &query_output_options, .header = "The report:"},
        {.argp = &query_grouping_options},
        {0}};
    const struct argp parser = {
        options, parse_option, "[--] PROGRAM [ARGUMENT...]",
        "Runs PROGRAM under the preload, then prints a report on standard error.",
        .children = children};
    request->query.top = SIZE_MAX;
    argp_parse(&parser, argc, argv, ARGP_IN_ORDER, NULL, request);
    if (request->query.top == SIZE_MAX)
        request->query.top = request->query.format == FORMAT_TEXT ? DEFAULT_ROWS : 0;
}

static void check_settings(void)
{
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (!setting_parse(id, setting_text(id), NULL))
            FAIL("%s=%s: expected %s", setting_table[id].variable, setting_text(id),
                 setting_expectation(id));
}

static void prepend_to_variable(const char *variable, const char *item)
{
    const char *rest = getenv(variable);
    char *list = rest && *rest ? text_format("%s:%s", item, rest) : text_format("%s", item);
    setenv(variable, list, 1);
    free(list);
}

/* Returns the entry of LD_PRELOAD that has this file name, malloc'd, or NULL. An entry whose file
 * is gone does not count, since it loads nothing. That happens after an installation was removed.
 */
static char *preloaded_as(const char *name, bool *is_too_late)
{
    char *list = must(strdup(getenv("LD_PRELOAD") ?: ""));
    char *found = NULL;
    for (char *rest = list, *entry; !found && (entry = strsep(&rest, ": "));) {
        *is_too_late |= is_hooked_library(entry);
        if (strcmp(basename(entry), name) == 0 &&
            (*entry != '/' || strchr(entry, '$') || access(entry, R_OK) == 0))
            found = must(strdup(entry));
    }
    free(list);
    return found;
}

static void preload_first(const char *path)
{
    const char *name = basename(path);
    if (strchr(path, ':'))
        FAIL("%s: LD_PRELOAD cannot hold a path with a colon; install kprof elsewhere", path);
    bool is_too_late = false;
    char *entry = preloaded_as(name, &is_too_late);
    if (entry) {
        /* A second copy would count everything again, but the same entry is loaded only once. */
        if (is_too_late)
            prepend_to_variable("LD_PRELOAD", entry);
        free(entry);
    } else if (strchr(path, ' ')) {
        /* LD_PRELOAD cannot hold a path with a space, but LD_LIBRARY_PATH can. */
        char *folder = must(strndup(path, (size_t)(name - 1 - path)));
        const char *searched = getenv("LD_LIBRARY_PATH");
        if (!searched || strncmp(searched, folder, strlen(folder)) != 0 ||
            !strchr(":", searched[strlen(folder)]))
            prepend_to_variable("LD_LIBRARY_PATH", folder);
        prepend_to_variable("LD_PRELOAD", name);
        free(folder);
    } else {
        prepend_to_variable("LD_PRELOAD", path);
    }
}

static void add_wrappers(const char *preload, const char *asked)
{
    wrapper_list wrappers = wrappers_list(preload);
    char *error = wrappers_error(asked, &wrappers);
    if (error)
        FAIL("--calls %s: %s", asked, error);
    vector_each(wrapper, &wrappers)
        if (wrappers_asked_for(asked, wrapper->name))
            preload_first(wrapper->path);
    free(wrappers.items);
}

static void add_preloads(void)
{
    char *path = preload_path();
    bool records = !setting_value(SETTING_DISABLE);
    if (records && setting_value(SETTING_CALLS))
        add_wrappers(path, setting_text(SETTING_CALLS));
    preload_first(path);
    /* The preload also sets this, but only after the constructors of the program's libraries. */
    if (records && setting_value(SETTING_RANGES))
        setenv(NVTX_TOOL_VARIABLE, path, false);
    free(path);
}

#define CANNOT_WRITE "cannot write traces in %s: %s; choose another folder with -o DIR"

/* Exits now, not after a long job, if traces cannot be written. The folder itself is created only
 * on first use. */
static void check_folder(const struct run *run)
{
    if (!run->folder[0])
        FAIL("cannot name the run's folder: %s; use -o DIR", strerror(errno));
    if (folder_has_foreign_link(run->folder))
        FAIL(CANNOT_WRITE, run->folder, folder_error_text(FOLDER_FOREIGN_LINK));
    char *path = must(strdup(run->folder));
    struct stat status;
    while (stat(*path ? path : "/", &status) != 0) {
        if (errno != ENOENT)
            FAIL(CANNOT_WRITE, run->folder, strerror(errno));
        *strrchr(path, '/') = '\0';
    }
    errno = ENOTDIR;
    if (!S_ISDIR(status.st_mode) || access(*path ? path : "/", W_OK | X_OK) != 0)
        FAIL(CANNOT_WRITE, run->folder, strerror(errno));
    free(path);
}

/* Creates the --local folder. Its path is made absolute, since the program may change folder. */
static void make_local_folder(void)
{
    const char *asked = setting_text(SETTING_LOCAL);
    int error = asked ? folder_make(asked) : 0;
    char *absolute = asked && !error ? realpath(asked, NULL) : NULL;
    if (asked && (!absolute || access(absolute, W_OK | X_OK) != 0))
        FAIL("cannot keep live traces in %s: %s", asked, folder_error_text(error ? error : errno));
    if (absolute)
        setenv(setting_table[SETTING_LOCAL].variable, absolute, true);
    free(absolute);
}

static void print_closing_line(const struct census *census, const char *folder)
{
    const struct story *story = census->stories.count ? census->stories.items : NULL;
    if (story && story->state == STATE_FAULTED)
        complain(RUN_FAULT_LINE, fault_name(story->processes.items[0]->last.error) ?: "an error",
                 folder);
    else if (story && story->state == STATE_OUT_OF_MEMORY)
        complain("the program ran out of memory; trace in %s (see `kprof why`)", folder);
    else
        complain(RUN_CLOSING_LINE, folder);
}

static void print_own_report(const struct run *run, struct query *query)
{
    path_list own = {0};
    path_list all = {0};
    struct census census;
    query->options.merge_loads = true;
    if (inputs_add(&own, run->folder, run, NULL)) {
        census_init(&census, &query->options);
        census_finish(&census);
        census_note(&census, NO_TRACE);
        size_t known = census.notes.count;
        census_note_missing(&census, run->folder, run->id);
        if (query->format == FORMAT_TEXT) {
            complain("No kernel launches. " NO_TRACE);
            for (size_t i = known; i < census.notes.count; i++)
                complain("%s", census.notes.items[i]);
        } else {
            print_report(&census, query, stderr);
        }
        census_free(&census);
    } else if (query_read(&census, query, &own)) {
        if (!inputs_add(&all, run->folder, NULL, NULL) && all.count > own.count)
            census_note(&census, "The folder also holds traces of other runs, which are left out "
                                 "here; `kprof report` adds them up.");
        print_report(&census, query, stderr);
        print_closing_line(&census, run->folder);
        census_free(&census);
    }
    inputs_free(&own);
    inputs_free(&all);
}

int command_run(int argc, char **argv)
{
    static char buffer[BUFSIZ];
    setvbuf(stderr, buffer, _IOLBF, sizeof buffer);
    struct request request = {0};
    parse(&request, argc, argv);
    check_settings();

    struct run run;
    run_start(&run, request.program);
    bool prints_report =
        run.printer_pid && !setting_value(SETTING_QUIET) && !setting_value(SETTING_DISABLE);
    run.printer_pid = 0; /* this command prints the closing line, so no preload must */
    run.cold = request.cold;
    if (!setting_value(SETTING_DISABLE)) {
        check_folder(&run);
        make_local_folder();
    }
    char description[RUN_TEXT_MAX];
    run_describe(&run, description);
    setenv(RUN_VARIABLE, description, 1);
    add_preloads();

    char *caches = request.cold ? cold_caches_begin() : NULL;
    pid_t pid;
    int status = child_run(request.program, &pid);
    int error = errno;
    uint64_t ended_ns = clock_ns(CLOCK_REALTIME);
    missing_collect(&run);
    struct collected collected = staging_collect(run.folder);
    if (collected.failed)
        complain("cannot move a trace from this node into %s: %s; run `kprof collect` on this node "
                 "to try again",
                 run.folder, strerror(collected.error));
    if (status > 0 && WIFSIGNALED(status))
        ending_record(&run, pid, WTERMSIG(status), ended_ns);
    if (caches)
        cold_caches_end(caches);
    if (status < 0)
        complain("cannot run %s: %s", request.program[0], strerror(error));
    else if (prints_report)
        print_own_report(&run, &request.query);
    query_free(&request.query);
    if (status < 0)
        return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    return child_exit_code(status);
}
