/* Parses the rules of --fail-on, and explains their verdicts. */
#include "commands/diff/rules.h"

#include "base/complain.h"
#include "census/load/holdings.h"
#include "commands/diff/words.h"

#include <ctype.h>

#define RULES \
    "new-kernels, launches=N%, gpu-time=N%, syncs=N%, memory=N%, late-compiles or late-loads"

/* A percentage follows each "=". */
static const char *const rule_names[] = {[RULE_NEW_KERNELS] = "new-kernels",
                                         [RULE_LAUNCHES] = "launches=",
                                         [RULE_LATE_COMPILES] = "late-compiles",
                                         [RULE_GPU_TIME] = "gpu-time=",
                                         [RULE_SYNCS] = "syncs=",
                                         [RULE_LATE_LOADS] = "late-loads",
                                         [RULE_MEMORY] = "memory="};

enum {
    PERCENT_DIGITS = 9,
    NAMED_ROWS = 10
};

static uint64_t parse_percent(const char *rule, const char *text)
{
    static const char digits[] = "0123456789";
    size_t whole = strspn(text, digits);
    bool has_point = text[whole] == '.';
    const char *fraction = text + whole + has_point;
    size_t decimals = strspn(fraction, digits);
    if (!(whole + decimals) || strcmp(fraction + decimals, "%") != 0 || whole > PERCENT_DIGITS ||
        decimals > PERCENT_DECIMALS)
        FAIL("--fail-on %s: expected a percentage such as 2%% or 0.5%%, with at most %d decimals",
             rule, PERCENT_DECIMALS);
    uint64_t growth = whole ? strtoull(text, NULL, 10) : 0;
    for (size_t i = 0; i < PERCENT_DECIMALS; i++)
        growth = 10 * growth + (i < decimals ? (uint64_t)(fraction[i] - '0') : 0);
    return growth;
}

static char *trimmed(char *text)
{
    for (size_t end = strlen(text); end && isspace((unsigned char)text[end - 1]);)
        text[--end] = '\0';
    while (isspace((unsigned char)*text))
        text++;
    return text;
}

void rules_parse(struct gate *gate, char *list)
{
    for (char *word; (word = strsep(&list, ","));) {
        word = trimmed(word);
        size_t length = strcspn(word, "=") + 1; /* with the "=", or the end of the text */
        enum rule_kind kind = 0;
        while (kind < RULE_KINDS && strncmp(word, rule_names[kind], length) != 0)
            kind++;
        if (kind == RULE_KINDS)
            FAIL("--fail-on '%s': expected %s", word, RULES);
        struct rule *rule = &gate->rules[kind];
        if (rule->text && strcmp(rule->text, word) != 0)
            FAIL("--fail-on: give either %s or %s", rule->text, word);
        rule->text = word;
        if (word[length - 1] == '=')
            rule->growth = parse_percent(word, word + length);
    }
}

static bool is_about_late_code(enum rule_kind kind)
{
    return kind == RULE_LATE_COMPILES || kind == RULE_LATE_LOADS;
}

/* Returns by how much the row breaks the rule, if that is above 0. */
static int64_t excess(enum rule_kind kind, const struct change *row)
{
    if (is_about_late_code(kind))
        return (int64_t)row->late;
    if (kind != RULE_GPU_TIME && row->kernel && row->kernel->is_graph)
        return 0;
    if (kind == RULE_NEW_KERNELS)
        return row->count.sides[OLD] ? 0 : row->count.growth;
    return rule_measure(kind, row)->growth;
}

static int largest_excess_first(const void *left, const void *right, void *rule)
{
    enum rule_kind kind = *(enum rule_kind *)rule;
    const struct change *a = *(const struct change *const *)left;
    const struct change *b = *(const struct change *const *)right;
    int order = a->is_nested - b->is_nested ?: most_first(excess(kind, a), excess(kind, b));
    return order ? order : (a > b) - (a < b);
}

/* Takes over `text`. */
static char *with_culprits(char *text, enum rule_kind kind, const change_list *rows)
{
    VECTOR(const struct change *) culprits = {0};
    vector_each(row, rows)
        if (excess(kind, row) > 0)
            *APPEND(&culprits) = row;
    vector_sort_with(&culprits, largest_excess_first, &kind);
    size_t count = culprits.count;
    for (size_t i = 0; i < count && i < NAMED_ROWS; i++) {
        const struct change *row = culprits.items[i];
        text_append(&text, i ? "; " : ": ", "%s (%s%s%s%s)", row->name,
                    is_about_late_code(kind) ? "" : "+",
                    kind == RULE_GPU_TIME ? DURATION_TEXT(excess(kind, row))
                                          : COUNT_TEXT(excess(kind, row)),
                    row->line ? " at " : "", row->line ? row->line : "");
    }
    free((void *)culprits.items);
    if (count > NAMED_ROWS)
        text_append(&text, "; and ", "%s", COUNTED(count - NAMED_ROWS, "more", "more"));
    return text;
}

/* Lines move from one version of a program to the next, so this names a library. A saved report
 * has no holders. Takes over `text`. */
static char *with_grown_holding(char *text, const struct comparison *comparison)
{
    holding_list old = holdings_of(comparison->sides[OLD], MEMORY_BY_LIBRARY);
    holding_list new = holdings_of(comparison->sides[NEW], MEMORY_BY_LIBRARY);
    struct index before = {0};
    vector_each(row, &old)
        SLOT(&before, digest_of_text(row->key))->number = row->device.at_peak_bytes;
    size_t named = 0;
    vector_each(row, &new) {
        uint64_t bytes = index_number(&before, digest_of_text(row->key));
        if (old.count && row->device.at_peak_bytes > bytes && named < NAMED_ROWS)
            text_append(&text, named++ ? "; " : ": ", "%s (+%s)", row->key,
                        BYTES_TEXT(row->device.at_peak_bytes - bytes));
    }
    index_free(&before);
    free(old.items);
    free(new.items);
    return text;
}

static char *time_fault_text(const struct comparison *comparison)
{
    const struct census *census = comparison->sides[comparison->side_at_fault];
    const char *side = side_name(comparison->side_at_fault);
    if (comparison->time_fault == TIME_OF_GRAPHS_DIFFERS)
        return text_format("samples time a whole graph and CUPTI only its kernels; record both "
                           "sides with --sample, or both with --gpu-time");
    if (comparison->time_fault == TIME_IS_PARTIAL)
        return text_format("%s has the GPU time of only %s of its %s", side,
                           COUNT_TEXT(census->gpu.count),
                           COUNTED(census->totals.launches, "launch", "launches"));
    if (census->since)
        return text_format("%s has no GPU time, which --since cannot subtract; use --last", side);
    return text_format("%s has no GPU time; record it with --sample or --gpu-time", side);
}

static char *doubt_text(enum rule_kind kind, const struct rule *rule,
                        const struct comparison *comparison)
{
    const struct census *census = comparison->sides[rule->side];
    static const char *const causes[] = {
        [DOUBT_CUT_SHORT] = "was cut short",
        [DOUBT_UNKNOWN_END] = "may have been cut short",
        [DOUBT_RUNNING] = "is still running (for a server, see --last and --since)",
        [DOUBT_INEXACT] = "is not exact (the notes say why)",
        [DOUBT_PAUSED] = "lacks the launches of a pause in the recording",
        [DOUBT_MORE_RUNS] = "adds up more runs than the other side (was its folder used twice?)"};
    const char *side = side_name(rule->side);
    if (rule->doubt == DOUBT_TIME)
        return time_fault_text(comparison);
    if (rule->doubt == DOUBT_NO_MEMORY)
        return text_format("%s has no peak of memory, which kprof 0.1.0 did not record, and which "
                           "--phase, --range and --since cannot give",
                           side);
    if (rule->doubt == DOUBT_NOT_SAVED)
        return text_format("the saved report %s does not say %s; give its run, or save it again",
                           side,
                           kind == RULE_SYNCS               ? "how many syncs it had"
                           : census->options.has_late_after ? "which loads are late by this --after"
                                                            : "which loads were late");
    if (rule->doubt == DOUBT_NO_LATE)
        return text_format(
            "nothing defines late in NEW; start the phase \"steady\" in the program, "
            "or give --after");
    if (rule->doubt != DOUBT_NOTHING_COUNTED)
        return text_format("%s %s; --allow-incomplete judges it all the same", side,
                           causes[rule->doubt]);
    const char *phase = census->options.phase;
    const char *range = census->options.range;
    char *text =
        text_format("%s has no %s", side, census->processes.count ? "launches" : "process");
    if (phase)
        text_append(&text, " ", "in the phase '%s'", phase);
    if (range)
        text_append(&text, " ", "in the range '%s'", range);
    if (census->since)
        text_append(&text, " ", "since %s", census->since);
    if (census->options.stretch.to_ns)
        text_append(&text, " ", "in its stretch of time");
    return text;
}

static char *figures_of(enum rule_kind kind, const struct comparison *comparison)
{
    if (kind == RULE_NEW_KERNELS)
        return text_format(
            "%s", COUNTED(comparison->kernels_by_status[STATUS_NEW], "new kernel", "new kernels"));
    if (kind == RULE_LATE_COMPILES)
        return text_format("%s",
                           COUNTED(comparison->late_compiles, "late compile", "late compiles"));
    if (kind == RULE_LATE_LOADS)
        return text_format("%s", COUNTED(comparison->late_load_count, "late load", "late loads"));
    const struct change *total = &comparison->total;
    if (kind == RULE_MEMORY) {
        char *text = text_format("the peak of device memory went from");
        text_join(&text, " ", bytes_growth_text(&total->memory));
        return text;
    }
    char *text = text_format("%s went from", kind == RULE_GPU_TIME ? "GPU time"
                                             : kind == RULE_SYNCS  ? "syncs"
                                                                   : "launches");
    text_join(&text, " ",
              kind == RULE_GPU_TIME ? time_growth_text(total)
                                    : growth_text(rule_measure(kind, total)));
    return text;
}

/* A change within the error passes, however large it is. Takes over `text`. */
static char *with_least_change(char *text, const struct rule *rule, const struct measure *time)
{
    double error = fraction_of(time->error, time->sides[OLD]);
    if (!time->growth && error * 100 * ONE_PERCENT > (double)rule->growth)
        text_append(&text, "; ", "no growth under %s could have failed; for a smaller error, %s",
                    SHARE_TEXT(error), "record for longer or with --gpu-time");
    return text;
}

char *rule_reason(const struct gate *gate, enum rule_kind kind, const struct comparison *comparison)
{
    const struct rule *rule = &gate->rules[kind];
    if (rule->verdict == VERDICT_UNDECIDED)
        return doubt_text(kind, rule, comparison);
    char *text = figures_of(kind, comparison);
    if (rule->verdict == VERDICT_PASSED)
        return kind == RULE_GPU_TIME ? with_least_change(text, rule, &comparison->total.time)
                                     : text;
    if (kind == RULE_MEMORY)
        return with_grown_holding(text, comparison);
    return with_culprits(text, kind,
                         kind == RULE_LATE_COMPILES ? &comparison->compiles
                         : kind == RULE_LATE_LOADS  ? &comparison->late_loads
                         : kind == RULE_SYNCS       ? &comparison->groups
                                                    : &comparison->kernels);
}
