/* Implements `kprof sample`, which switches sampling on in running processes and reports on that.
 * It writes the start and the end into each live trace, so sampling ends even if we are killed. */
#include "base/clock.h"
#include "commands/commands.h"
#include "commands/report/print.h"
#include "trace/reader.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    OPTION_FOR = 0x200,
    NOTICE_NS = 50000000, /* the processes need the request before its first second starts */
    LONGEST_SECONDS = 3600
};

struct request {
    struct query query;
    uint64_t ns;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = state->child_inputs[1] = &request->query;
    else if (key == OPTION_FOR)
        request->ns = parse_duration("--for", argument);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

/* Returns where in the file the request goes, or 0 if the process is not running. */
static off_t place_for_request(const char *path, struct trace_history *now)
{
    struct trace trace;
    if (trace_read_start(&trace, path))
        return 0;
    const struct trace_history *root = trace_first(&trace, TRACE_HISTORY);
    bool is_running = trace.liveness == TRACE_WRITER_ALIVE && !trace.header.exited;
    if (is_running && !root)
        FAIL("%s: its process runs under an older kprof, which cannot sample", path);
    off_t place = is_running ? (const char *)&root->sample_from_ns - trace.bytes : 0;
    if (is_running)
        *now = *root;
    trace_free(&trace);
    return place;
}

static bool ask(const char *path, struct stretch stretch)
{
    struct trace_history now;
    off_t place = place_for_request(path, &now);
    if (!place)
        return false;
    /* Another `kprof sample` may be waiting for its own stretch. */
    if (now.sample_until_ns > clock_ns(CLOCK_REALTIME)) {
        stretch.from_ns =
            now.sample_from_ns < stretch.from_ns ? now.sample_from_ns : stretch.from_ns;
        stretch.to_ns = now.sample_until_ns > stretch.to_ns ? now.sample_until_ns : stretch.to_ns;
    }
    int fd = open(path, O_WRONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0 || pwrite(fd, &stretch, sizeof stretch, place) != sizeof stretch || close(fd) != 0)
        FAIL("cannot write to %s: %s; run `kprof sample` as the user who runs the program", path,
             strerror(errno));
    return true;
}

static bool is_any_running(const path_list *traces)
{
    vector_each(path, traces)
        if (place_for_request(*path, &(struct trace_history){0}))
            return true;
    return false;
}

int command_sample(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"for", OPTION_FOR, "TIME", .doc = "How long to sample, in whole seconds (default: 5s)"},
        {0}};
    static const struct argp_child children[] = {
        {.argp = &query_output_options}, {.argp = &query_grouping_options}, {0}};
    static const struct argp parser = {
        options, parse_option, "[RUN]",
        "Switches --sample on in the running processes of a run on this machine, and prints the "
        "report of that time. Afterwards they run as before.",
        .children = children};
    struct request request = {.ns = 5 * SECOND_NS};
    struct query *query = &request.query;
    int first = argc;
    argp_parse(&parser, argc, argv, 0, &first, &request);
    uint64_t seconds = (request.ns + SECOND_NS - 1) / SECOND_NS;
    if (!seconds || seconds > LONGEST_SECONDS)
        FAIL("--for: expected a time from 1s to 1h; for longer, start the program with --sample");

    path_list traces = query_find_traces(argv + first, argc - first);
    uint64_t start = ((clock_ns(CLOCK_REALTIME) + NOTICE_NS) / SECOND_NS + 1) * SECOND_NS;
    struct stretch stretch = {start, start + seconds * SECOND_NS};
    size_t running = 0;
    vector_each(path, &traces)
        running += ask(*path, stretch);
    if (!running)
        FAIL("no process of this run is running on this machine, so there is nothing to sample");
    if (isatty(STDERR_FILENO))
        complain("sampling %s for %s", COUNTED(running, "process", "processes"),
                 DURATION_TEXT(seconds * SECOND_NS));
    while (clock_ns(CLOCK_REALTIME) < stretch.to_ns + NOTICE_NS && is_any_running(&traces))
        usleep(NOTICE_NS / 1000);

    query->options.stretch = stretch;
    query->options.merge_loads = true;
    struct census census;
    bool is_readable = query_read(&census, query, &traces);
    inputs_free(&traces);
    if (!is_readable)
        return EXIT_BAD_CALL;
    print_report(&census, query, stdout);
    census_free(&census);
    query_free(query);
    return 0;
}
