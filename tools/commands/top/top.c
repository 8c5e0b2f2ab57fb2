/* Implements `kprof top`, which watches a running program's launches and compiles. */
#include "commands/commands.h"
#include "commands/top/plain.h"
#include "commands/top/screen.h"
#include "commands/top/terminal.h"

enum {
    OPTION_INTERVAL = 0x200,
    OPTION_COUNT,
    OPTION_FORMAT,
    OPTION_TOP,
    OPTION_SORT,
    USUAL_ROWS = 20
};

struct request {
    struct top_options shown;
    const char *run;
    size_t count;
    bool is_plain;
};

static uint64_t parse_interval(const char *text)
{
    uint64_t ns = parse_duration("--interval", text);
    if (ns < 10000000 || ns / 1000000000 > 24 * 3600)
        FAIL("--interval %s: expected a time from 10ms to 24h", text);
    return ns;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    struct top_options *shown = &request->shown;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = &shown->query;
        return 0;
    case OPTION_INTERVAL:
        shown->interval_ns = parse_interval(argument);
        return 0;
    case OPTION_SORT:
        shown->order = choice_of("--sort", ROW_ORDERS, argument);
        return 0;
    case OPTION_COUNT:
        request->count = parse_limit("--count", argument);
        break;
    case OPTION_FORMAT:
        shown->query.format = choice_of("--format", "table|json", argument);
        break;
    case OPTION_TOP:
        shown->query.top = parse_limit("--top", argument);
        break;
    case ARGP_KEY_ARG:
        if (request->run)
            argp_error(state, "watches one run at a time");
        request->run = argument;
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
    request->is_plain = true;
    return 0;
}

int command_top(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"interval", OPTION_INTERVAL, "TIME", .doc = "Between readings (default: 1s)"},
        {"sort", OPTION_SORT, "KEY",
         .doc = "One of time (default; on the GPU), rate, launches, name, origin"},
        {.doc = "Plain snapshots, also on a terminal:", .group = 1},
        {"count", OPTION_COUNT, "N", .doc = "Stop after N snapshots; 0 for no limit"},
        {"format", OPTION_FORMAT, "FORMAT", .doc = "table (default), or json: one object a line"},
        {"top", OPTION_TOP, "N", .doc = "Show the first N rows; 0 for all"},
        {0}};
    static const struct argp_child children[] = {{.argp = &query_reading_options}, {0}};
    static const struct argp parser = {
        options, parse_option, "[RUN]",
        "Shows a running program's launches per second and any GPU time by kernel, and compiles as "
        "they happen; by default of the newest run in ./" RUN_PARENT_FOLDER ".\v"
        "Keys: q quits, p pauses; t, r, l, n and o sort by GPU time, rate, launches, name and "
        "origin; arrows scroll; c shows all compiles, and i the notes.",
        .children = children};
    struct request request = {.shown = {.query.top = SIZE_MAX, .interval_ns = 1000000000}};
    argp_parse(&parser, argc, argv, 0, NULL, &request);
    struct query *query = &request.shown.query;
    if (query->top == SIZE_MAX)
        query->top = query->format == FORMAT_TEXT ? USUAL_ROWS : 0;
    query->options.keep_callers = query->format == FORMAT_JSON;

    struct watch watch;
    watch_start(&watch, follower_start(request.run), &query->options);
    watch_read(&watch);
    int status = 0;
    if (watch.is_over && !watch.processes) {
        vector_each(note, &watch.details.notes)
            complain("%s", *note);
        status = EXIT_BAD_CALL;
    } else if (!request.is_plain && terminal_open()) {
        screen_show(&watch, &request.shown);
        terminal_close();
    } else {
        status = print_readings(&watch, &request.shown, request.count);
    }
    watch_free(&watch);
    query_free(query);
    return status;
}
