/* Implements `kprof diff`, which compares two runs and fails on what the user names. */
#include "commands/commands.h"
#include "commands/diff/print.h"
#include "commands/diff/rules.h"
#include "commands/since.h"
#include "formats/saved.h"

enum {
    EXIT_RULE_FAILED = 1,
    OPTION_FAIL_ON = 0x200,
    OPTION_ALLOW_INCOMPLETE
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct diff *diff = state->input;
    switch (key) {
    case ARGP_KEY_INIT:
        state->child_inputs[0] = state->child_inputs[1] = state->child_inputs[2] = &diff->query;
        return 0;
    case OPTION_FAIL_ON:
        rules_parse(&diff->gate, argument);
        return 0;
    case OPTION_ALLOW_INCOMPLETE:
        diff->gate.allows_incomplete = true;
        return 0;
    case ARGP_KEY_ARG:
        if (state->arg_num < SIDES)
            diff->paths[state->arg_num] = argument;
        return 0;
    case ARGP_KEY_END:
        if (state->arg_num != SIDES)
            FAIL("diff: expected two runs or saved reports, OLD and NEW, and got %u",
                 state->arg_num);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static void read_sides(struct census *sides, struct diff *diff)
{
    /* A report of --since may belong to either side, so both are read first. */
    struct query whole = diff->query;
    whole.since = (path_list){0};
    struct json_file files[SIDES] = {0};
    for (enum side side = OLD; side < SIDES; side++) {
        char *path = diff->paths[side];
        /* Only the note on late loads needs each of them. */
        whole.options.merge_loads = side == OLD || !diff->gate.rules[RULE_LATE_COMPILES].text;
        if (is_saved_report(path)) {
            files[side] = (struct json_file){path, .root = json_file_load(path)};
            saved_read(&sides[side], &files[side], &whole.options);
        } else {
            query_read_runs(&sides[side], &whole, &path, 1);
        }
    }
    /* Two saved reports need only agree with each other. */
    const struct census_options *scope =
        files[OLD].root && files[NEW].root && !whole.options.phase && !whole.options.range
            ? &sides[OLD].options
            : &whole.options;
    for (enum side side = OLD; side < SIDES; side++)
        if (files[side].root)
            saved_check_scope(&sides[side], diff->paths[side], scope);
    subtract_saved(&diff->query.since, sides, files, SIDES);
    for (enum side side = OLD; side < SIDES; side++)
        json_decref(files[side].root);
}

/* After --since, the loads that count are the last ones. */
static size_t late_loads(const struct census *census)
{
    size_t late = 0;
    uint64_t left = census->totals.loads;
    for (size_t i = census->loads.count; left && i-- > 0;) {
        const struct load *load = census->loads.items[i];
        if (load->event.left_out || load->event.result)
            continue;
        uint64_t count = event_count(&load->event) < left ? event_count(&load->event) : left;
        left -= count;
        late += load->event.late && load->built == BUILT_LOADED ? count : 0;
    }
    return late;
}

/* The rule does not count links and loads, so a note tells of the late ones. */
static void note_late_code(struct census *census, bool is_saved)
{
    static const char rule[] = "late-compiles counts NVRTC compiles only";
    if (!census->late_is_defined)
        return;
    if (is_saved && (census->totals.links || census->totals.loads))
        census_note(census, "%s, and a saved report does not say which links and loads were late.",
                    rule);
    size_t links = 0;
    vector_each(each, &census->builds) {
        const struct build *build = *each;
        if (build->compiler != TRACE_NVRTC && build->event.late && !build->event.left_out)
            links += event_count(&build->event);
    }
    if (links)
        census_note(census, "%zu %s late, and %s.", links, plural(links, "link was", "links were"),
                    rule);
    size_t loads = late_loads(census);
    if (loads)
        census_note(census,
                    "%zu late %s no NVRTC compile, as with Triton, XLA or a warm cache, and %s. "
                    "`kprof jit` lists late loads, and `kprof run --cold` avoids caches.",
                    loads, plural(loads, "load had", "loads had"), rule);
}

/* Lines may need debug information, so they are read only for a side with new or gone kernels. */
static void add_lines(struct diff *diff, enum side side)
{
    struct comparison *comparison = &diff->comparison;
    if (!comparison->kernels_by_status[side == OLD ? STATUS_GONE : STATUS_NEW])
        return;
    path_list traces = {0};
    vector_each(process, &comparison->sides[side]->processes)
        if ((*process)->record.stacks)
            *APPEND(&traces) = must(strdup((*process)->path));
    struct query query = {.options = diff->query.options};
    query.options.by = NULL;
    query.options.filter = NULL;
    query.options.keep_facts = query.options.pool_facts = query.options.merge_loads = true;
    struct census facts;
    if (traces.count && query_read(&facts, &query, &traces)) {
        comparison_add_lines(comparison, side, &facts);
        census_free(&facts);
    }
    inputs_free(&traces);
}

int command_diff(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"fail-on", OPTION_FAIL_ON, "RULES",
         .doc = "Exit 1 on any of new-kernels,launches=N%,late-compiles"},
        {"allow-incomplete", OPTION_ALLOW_INCOMPLETE,
         .doc = "Judge a run that was cut short, is still running or is not exact"},
        {0}};
    static const struct argp_child children[] = {{.argp = &query_output_options},
                                                 {.argp = &query_by_option},
                                                 {.argp = &query_since_option},
                                                 {0}};
    static const struct argp parser = {
        options, parse_option, "OLD NEW",
        "Prints what changed between two runs. Either may be a saved JSON report.\v"
        "Exits 1 when a rule fails, and 2 for wrong arguments or a rule that cannot be judged.",
        .children = children};
    struct diff diff = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &diff);

    struct census *sides = must(calloc(SIDES, sizeof *sides));
    read_sides(sides, &diff);
    if (diff.gate.rules[RULE_LATE_COMPILES].text)
        note_late_code(&sides[NEW], is_saved_report(diff.paths[NEW]));
    diff.comparison = compare(&sides[OLD], &sides[NEW]);
    for (enum side side = OLD; side < SIDES; side++)
        add_lines(&diff, side);
    gate_judge(&diff.gate, &diff.comparison);
    print_diff(&diff);

    comparison_free(&diff.comparison);
    for (enum side side = OLD; side < SIDES; side++)
        census_free(&sides[side]);
    free(sides);
    query_free(&diff.query);
    return diff.gate.verdict == VERDICT_FAILED      ? EXIT_RULE_FAILED
           : diff.gate.verdict == VERDICT_UNDECIDED ? EXIT_BAD_CALL
                                                    : 0;
}
