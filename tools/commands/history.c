/* Implements `kprof history`, which prints a run over time. */
#include "census/tables/history_tables.h"
#include "commands/commands.h"
#include "commands/query.h"
#include "commands/report/print.h"
#include "formats/json.h"
#include "formats/print.h"

enum {
    OPTION_INTERVALS = 0x200,
    SCREENFUL = 40
};

struct request {
    struct query query;
    bool has_intervals;
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == ARGP_KEY_INIT) {
        state->child_inputs[0] = state->child_inputs[1] = &request->query;
    } else if (key == OPTION_INTERVALS) {
        request->query.options.most_intervals = parse_limit("--intervals", argument);
        request->has_intervals = true;
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

int command_history(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"intervals", OPTION_INTERVALS, "N",
         .doc = "Join intervals until there are at most N; 0 for all (default: 40 in a table)"},
        {0}};
    static const struct argp_child children[] = {
        {.argp = &query_output_options}, {.argp = &query_last_option}, {0}};
    static const struct argp parser = {
        options, parse_option, "[RUN...]",
        "Prints launches, syncs, memcpys, compiles and any GPU time of a run over time. The last "
        "minute is kept by the second, and earlier times in longer intervals.",
        .children = children};
    struct request request = {0};
    struct query *query = &request.query;
    int first = argc;
    argp_parse(&parser, argc, argv, 0, &first, &request);
    if (query->options.range)
        FAIL("history: --range does not work here; try `kprof report --last TIME --range GLOB`");
    if (!request.has_intervals &&
        (query->format == FORMAT_TEXT || query->format == FORMAT_MARKDOWN))
        query->options.most_intervals = SCREENFUL;

    query->options.merge_loads = query->options.keep_history = true;
    struct census census;
    query_read_runs(&census, query, argv + first, argc - first);
    if (!census.intervals.count)
        FAIL("this run has no history: kprof 0.1.0 recorded none");
    struct view view = query_view(query, &census);
    if (query->format == FORMAT_JSON) {
        json_print_row(&history_table, &census, &view, JSON_INDENT(2), stdout);
    } else {
        if (is_for_people(&view))
            print_run_totals(&census, query->format, stdout);
        print_table(&interval_table, POINTERS(census.intervals), &view, stdout);
        print_notes(stdout, query->format, &census.notes);
    }
    census_free(&census);
    query_free(query);
    return 0;
}
