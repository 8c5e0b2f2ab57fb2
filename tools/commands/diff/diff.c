/* Implements `kprof diff`, which compares two runs and fails on what the user names. */
#include "commands/commands.h"
#include "commands/diff/print.h"
#include "commands/diff/rules.h"
#include "commands/since.h"
#include "formats/saved.h"

#include <libgen.h>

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
        state->child_inputs[0] = state->child_inputs[1] = state->child_inputs[2] =
            state->child_inputs[3] = &diff->query;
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
        if (diff->query.last_ns && state->arg_num > 1)
            FAIL("diff: --last compares two stretches of one run, and got %u runs", state->arg_num);
        if (!diff->query.last_ns && state->arg_num != SIDES)
            FAIL("diff: expected two runs or saved reports, OLD and NEW, and got %u",
                 state->arg_num);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

/* Only the rules on late code need each load. */
static bool merges_loads(const struct diff *diff, enum side side)
{
    const struct rule *rules = diff->gate.rules;
    return side == OLD || !(rules[RULE_LATE_COMPILES].text || rules[RULE_LATE_LOADS].text);
}

/* Scaling a much shorter stretch would make too much of too little. */
static void check_lengths(struct census *sides)
{
    struct stretch old = sides[OLD].options.stretch;
    struct stretch new = sides[NEW].options.stretch;
    bool has_begun = false;
    vector_each(process, &sides[OLD].processes)
        has_begun |= (*process)->working.to_ns > 0;
    uint64_t start =
        start_of_work(&sides[has_begun || sides[OLD].started_ns < old.from_ns ? OLD : NEW]);
    if (2 * (new.from_ns > start ? new.from_ns - start : 0) < new.to_ns - new.from_ns)
        FAIL("--last: the run is too short for two such stretches, with %s since its first launch; "
             "ask for at most half of that",
             DURATION_TEXT(new.to_ns - start));
    if (start > old.from_ns)
        census_note(&sides[OLD],
                    "This stretch starts at the run's first launch, so it holds the warm-up.");
}

static void read_stretches(struct census *sides, struct diff *diff)
{
    if (diff->paths[OLD] && is_saved_report(diff->paths[OLD]))
        FAIL("--last needs a run, and %s is not one; a saved report has no history",
             diff->paths[OLD]);
    path_list traces = query_find_traces(diff->paths, diff->paths[OLD] != NULL);
    struct query query = diff->query;
    struct stretch before = query_resolve_last(&query, &traces);
    /* NEW goes first, since a running process keeps adding to it. */
    query.options.merge_loads = merges_loads(diff, NEW);
    bool is_readable = query_read(&sides[NEW], &query, &traces);
    query.options.stretch = before;
    query.options.merge_loads = merges_loads(diff, OLD);
    if (!is_readable || !query_read(&sides[OLD], &query, &traces))
        exit(EXIT_BAD_CALL);
    if (!diff->paths[OLD])
        diff->paths[OLD] = (char *)text_pool_add(&sides[OLD].texts, dirname(traces.items[0]));
    diff->paths[NEW] = diff->paths[OLD];
    inputs_free(&traces);
    check_lengths(sides);
}

static void read_sides(struct census *sides, struct diff *diff)
{
    /* A report of --since may belong to either side, so both are read first. */
    struct query whole = diff->query;
    whole.since = (path_list){0};
    struct json_file files[SIDES] = {0};
    for (enum side side = OLD; side < SIDES; side++) {
        char *path = diff->paths[side];
        whole.options.merge_loads = merges_loads(diff, side);
        if (is_saved_report(path)) {
            files[side] = (struct json_file){path, .root = json_file_load(path)};
            saved_read(&sides[side], &files[side], &whole.options);
        } else {
            query_read_runs(&sides[side], &whole, &path, 1);
        }
    }
    /* Two saved reports need only agree with each other. */
    const struct census_options *scope =
        files[OLD].root && files[NEW].root && !counts_only_some(&whole.options)
            ? &sides[OLD].options
            : &whole.options;
    for (enum side side = OLD; side < SIDES; side++)
        if (files[side].root)
            saved_check_scope(&sides[side], diff->paths[side], scope);
    subtract_saved(&diff->query.since, sides, files, SIDES);
    for (enum side side = OLD; side < SIDES; side++)
        json_decref(files[side].root);
}

/* The rule does not count links and loads, so a note tells of the late ones. */
static void note_late_code(struct diff *diff)
{
    struct comparison *comparison = &diff->comparison;
    const struct census *census = comparison->sides[NEW];
    const char *rule = census->has_framework_hooks
                           ? "late-compiles counts compiles only"
                           : "without --frameworks late-compiles counts NVRTC compiles only";
    if (!census->late_is_defined)
        return;
    if (is_saved_report(diff->paths[NEW]) && (census->totals.links || census->totals.loads))
        comparison_note(
            comparison,
            text_format("NEW: %s, and a saved report does not say which links and loads were late.",
                        rule));
    size_t links = 0;
    vector_each(each, &census->builds) {
        const struct build *build = *each;
        if (is_link(build) && build->event.late && !build->event.left_out)
            links += event_count(&build->event);
    }
    if (links)
        comparison_note(comparison, text_format("NEW: %zu %s late, and %s.", links,
                                                plural(links, "link was", "links were"), rule));
    size_t loads = comparison->late_loads_of_unseen_code;
    if (loads && !diff->gate.rules[RULE_LATE_LOADS].text)
        comparison_note(
            comparison,
            text_format(
                "NEW: %zu late %s no NVRTC compile, as with Triton, XLA or a warm cache, and %s. "
                "The rule late-loads counts them, and `kprof jit` lists them.",
                loads, plural(loads, "load had", "loads had"), rule));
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
    query.options.stretch = comparison->sides[side]->options.stretch;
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
         .doc = "Exit 1 on any of new-kernels, launches=N%, gpu-time=N%, syncs=N%, memory=N%, "
                "late-compiles, late-loads; separate them with commas"},
        {"allow-incomplete", OPTION_ALLOW_INCOMPLETE,
         .doc = "Judge a run that was cut short, is still running or is not exact"},
        {0}};
    static const struct argp_child children[] = {{.argp = &query_output_options},
                                                 {.argp = &query_by_option},
                                                 {.argp = &query_since_option},
                                                 {.argp = &query_last_option},
                                                 {0}};
    static const struct argp parser = {
        options, parse_option, "OLD NEW\n--last=TIME [RUN]",
        "Prints what changed between two runs. Either may be a saved JSON report. With --last, it "
        "compares the end of one run with the stretch before it.\v"
        "Exits 1 when a rule fails, and 2 for wrong arguments or a rule that cannot be judged.",
        .children = children};
    struct diff diff = {0};
    argp_parse(&parser, argc, argv, 0, NULL, &diff);

    diff.query.options.keep_holders = diff.gate.rules[RULE_MEMORY].text && !diff.query.last_ns;
    struct census *sides = must(calloc(SIDES, sizeof *sides));
    (diff.query.last_ns ? read_stretches : read_sides)(sides, &diff);
    diff.comparison = compare(&sides[OLD], &sides[NEW]);
    if (sides[OLD].has_framework_hooks != sides[NEW].has_framework_hooks)
        comparison_note(
            &diff.comparison,
            text_format("Only %s has the frameworks' compiles and layers, from --frameworks.",
                        sides[OLD].has_framework_hooks ? "OLD" : "NEW"));
    if (diff.gate.rules[RULE_LATE_COMPILES].text)
        note_late_code(&diff);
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
