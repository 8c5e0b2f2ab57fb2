/* Implements `kprof report`, which prints the census of some runs. */
#include "commands/commands.h"
#include "commands/report/print.h"

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    for (size_t i = 0; i < 4; i++)
        state->child_inputs[i] = state->input;
    return 0;
}

int command_report(int argc, char **argv)
{
    static const struct argp_child children[] = {{.argp = &query_output_options},
                                                 {.argp = &query_grouping_options},
                                                 {.argp = &query_since_option},
                                                 {.argp = &query_last_option},
                                                 {0}};
    static const struct argp parser = {
        .parser = parse_option,
        .args_doc = "[RUN...]",
        .doc = "Prints the report of runs or single traces, finished or running; by default of the "
               "newest run in ./" RUN_PARENT_FOLDER ".",
        .children = children};
    struct query query = {0};
    int first = argc;
    argp_parse(&parser, argc, argv, 0, &first, &query);

    query.options.merge_loads = true;
    struct census census;
    query_read_runs(&census, &query, argv + first, argc - first);
    print_report(&census, &query, stdout);
    census_free(&census);
    query_free(&query);
    return 0;
}
