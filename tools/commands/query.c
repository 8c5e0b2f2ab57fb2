/* Parses the options that commands share, and reads the census that they ask for. */
#include "commands/query.h"

#include "base/complain.h"
#include "census/load/stretches.h"
#include "census/tables/census.h"
#include "commands/since.h"
#include "run/settings.h"

#include <errno.h>

enum {
    OPTION_FORMAT = 0x100,
    OPTION_TOP,
    OPTION_FILTER,
    OPTION_ORIGIN,
    OPTION_OWN,
    OPTION_AFTER,
    OPTION_PHASE,
    OPTION_RANGE,
    OPTION_NO_AUTOTUNING,
    OPTION_SINCE,
    OPTION_LAST,
    OPTION_BY,
    OPTION_SORT
};

#define FORMATS "table|json|csv|markdown"
#define ORDERS "launches|name|origin|time|wait|idle"
#define X(id, word, ...) "|" word
static const char dimension_names[] = DIMENSIONS(X);
#undef X

long choice_of(const char *option, const char *choices, const char *word)
{
    long position = word_position(choices, word, strlen(word));
    if (position < 0)
        FAIL("%s %s: expected %s", option, word, choices);
    return position;
}

size_t parse_limit(const char *option, const char *text)
{
    char *end;
    errno = 0;
    long long top = strtoll(text, &end, 10);
    if (end == text || *end || top < 0 || errno)
        FAIL("%s %s: expected a whole number, or 0 for all", option, text);
    return (size_t)top;
}

uint64_t parse_duration(const char *option, const char *text)
{
    static const double units_ns[] = {1e6, 1e9, 60e9, 60e9, 3600e9, 86400e9};
    char *unit;
    double amount = strtod(text, &unit);
    long position = *unit ? word_position("ms|s|m|min|h|d", unit, strlen(unit)) : 1;
    if (unit == text || position < 0 || !(amount >= 0 && amount * units_ns[position] < 9e18))
        FAIL("%s %s: expected a time such as 500ms, 30s, 5m or 1h", option, text);
    return (uint64_t)(amount * units_ns[position]);
}

static struct origin_rule parse_rule(char *text)
{
    char *equals = strrchr(text, '=');
    if (!equals || equals == text || !equals[1])
        FAIL("--origin %s: expected PATTERN=NAME, such as 'mylib_*=mylib'", text);
    *equals = '\0';
    return (struct origin_rule){text, equals + 1};
}

static void set_scope(const char **scope, const char *option, const char *glob)
{
    if (!*glob)
        FAIL("%s: expected a name or a glob", option);
    if (*scope)
        FAIL("%s may be given once; a glob can match several names", option);
    *scope = glob;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct query *query = state->input;
    switch (key) {
    case OPTION_FORMAT:
        query->format = choice_of("--format", FORMATS, argument);
        return 0;
    case OPTION_TOP:
        query->top = parse_limit("--top", argument);
        return 0;
    case OPTION_FILTER:
        query->options.filter = argument;
        return 0;
    case OPTION_ORIGIN:
        *APPEND(&query->options.origin_rules) = parse_rule(argument);
        return 0;
    case OPTION_OWN:
        if (!*argument)
            FAIL("--own: expected the name of a package");
        *APPEND(&query->options.own_packages) = argument;
        return 0;
    case OPTION_AFTER:
        query->options.has_late_after = true;
        query->options.late_after_ns = parse_duration("--after", argument);
        return 0;
    case OPTION_PHASE:
        set_scope(&query->options.phase, "--phase", argument);
        return 0;
    case OPTION_RANGE:
        set_scope(&query->options.range, "--range", argument);
        return 0;
    case OPTION_NO_AUTOTUNING:
        query->options.leaves_out_autotuning = true;
        return 0;
    case OPTION_SINCE:
        *APPEND(&query->since) = must(strdup(argument));
        return 0;
    case OPTION_LAST:
        query->last_ns = parse_duration("--last", argument);
        if (!query->last_ns)
            FAIL("--last %s: expected a time such as 30s, 10m or 2h", argument);
        return 0;
    case OPTION_BY:
        query->options.by = &dimensions[choice_of("--by", dimension_names + 1, argument)];
        return 0;
    case OPTION_SORT:
        query->options.order = 1 + choice_of("--sort", ORDERS, argument);
        return 0;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

static error_t parse_with_child(int key, char *argument, struct argp_state *state)
{
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = state->input;
    return parse_option(key, argument, state);
}

static const struct argp_option output_options[] = {
    {"format", OPTION_FORMAT, "FORMAT", .doc = "One of table (default), json, csv, markdown"},
    {"top", OPTION_TOP, "N", .doc = "Show the first N rows; 0 for all"},
    {0}};

static const struct argp_option reading_options[] = {
    {"filter", OPTION_FILTER, "TEXT",
     .doc = "Show kernels whose name contains TEXT, or matches it as a glob"},
    {"origin", OPTION_ORIGIN, "GLOB=NAME", .doc = "Give kernels that match GLOB the origin NAME"},
    {"after", OPTION_AFTER, "TIME", .doc = "Compiles and loads are late after TIME, such as 30s"},
    {"phase", OPTION_PHASE, "GLOB", .doc = "Count only what happened in a matching phase"},
    {"range", OPTION_RANGE, "GLOB", .doc = "Count only what happened inside a matching range"},
    {"no-autotuning", OPTION_NO_AUTOTUNING, .doc = "Leave out the launches made while autotuning"},
    {0}};

static const struct argp_option own_options[] = {
    {"own", OPTION_OWN, "PACKAGE", .doc = "Count an installed package or library as your own code"},
    {0}};

static const struct argp_option since_options[] = {
    {"since", OPTION_SINCE, "SAVED.json", .doc = "Subtract an earlier JSON report of the same run"},
    {0}};

static const struct argp_option last_options[] = {
    {"last", OPTION_LAST, "TIME", .doc = "Count only the last TIME of the run, such as 10m"}, {0}};

#define X(id, word, ...) " " word
static const struct argp_option by_options[] = {
    {"by", OPTION_BY, "KEY", .doc = "Group launches by one of:" DIMENSIONS(X)}, {0}};
#undef X

static const struct argp_option sorting_options[] = {
    {"sort", OPTION_SORT, "KEY",
     .doc = "One of launches, name, origin, time (on the GPU), wait (CPU time in syncs and "
            "memcpys), idle (GPU time before the launches)"},
    {0}};

static const struct argp own_option = {own_options, .parser = parse_option};
const struct argp query_format_options = {
    output_options, parse_with_child,
    .children = (const struct argp_child[]){{.argp = &own_option}, {0}}};
const struct argp query_reading_options = {
    reading_options, parse_with_child,
    .children = (const struct argp_child[]){{.argp = &own_option}, {0}}};
const struct argp query_output_options = {
    output_options, parse_with_child,
    .children = (const struct argp_child[]){{.argp = &query_reading_options}, {0}}};
const struct argp query_by_option = {by_options, .parser = parse_option};
const struct argp query_grouping_options = {
    sorting_options, parse_with_child,
    .children = (const struct argp_child[]){{.argp = &query_by_option}, {0}}};
const struct argp query_since_option = {since_options, .parser = parse_option};

const struct argp query_last_option = {last_options, .parser = parse_option};

bool query_read(struct census *census, struct query *query, const path_list *traces)
{

    query->options.keep_callers |= query->format == FORMAT_JSON;
    census_read(census, &query->options, traces);
    if (!census->processes.count) {
        vector_each(note, &census->notes)
            complain("%s", *note);
        census_free(census);
        return false;
    }
    census_finish(census);
    return true;
}

path_list query_find_traces(char **runs, int count)
{
    path_list traces = {0};
    const char *usual = setting_text(SETTING_OUT) ? setting_text(SETTING_OUT) : RUN_PARENT_FOLDER;
    for (int i = 0; i < count || i == 0; i++) {
        const char *run = count ? runs[i] : usual;
        size_t choices = 0;
        const char *error = inputs_add(&traces, run, NULL, &choices);
        if (error)
            FAIL("%s: %s%s", run, error,
                 count ? "" : "; name a run, or make one with `kprof run -- PROGRAM`");
        const char *last = traces.items[traces.count - 1];
        if (choices > 1)
            complain("the newest run is %.*s", (int)(strrchr(last, '/') - last), last);
        else if (!choices && !count && !setting_text(SETTING_OUT))
            complain("%s holds traces itself, and so is the run; name any run inside it", run);
    }
    return traces;
}

struct stretch query_resolve_last(struct query *query, const path_list *traces)
{
    if (query->since.count)
        FAIL("--last and --since cannot be used together");
    struct stretch before;
    char *error = stretches_of_last(traces, query->last_ns, &query->options.stretch, &before);
    if (error) {
        complain("--last: %s", error);
        free(error);
        exit(EXIT_BAD_CALL);
    }
    return before;
}

void query_read_runs(struct census *census, struct query *query, char **runs, int count)
{
    path_list traces = query_find_traces(runs, count);
    if (query->last_ns)
        query_resolve_last(query, &traces);
    bool readable = query_read(census, query, &traces);
    inputs_free(&traces);
    if (!readable)
        exit(EXIT_BAD_CALL);
    subtract_saved(&query->since, census, NULL, 1);
}

void query_free(struct query *query)
{
    free(query->options.origin_rules.items);
    free(query->options.own_packages.items);
    inputs_free(&query->since);
}
