/* Parses the rules of --fail-on, and explains their verdicts. */
#include "commands/diff/rules.h"

#include "base/complain.h"

#include <ctype.h>

#define RULES "new-kernels, launches=N% or late-compiles"
#define GROWTH "launches="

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
        FAIL("--fail-on %s: expected a percentage such as launches=2%% or launches=0.5%%, with at "
             "most %d decimals",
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
        enum rule_kind kind = strcmp(word, "new-kernels") == 0             ? RULE_NEW_KERNELS
                              : strcmp(word, "late-compiles") == 0         ? RULE_LATE_COMPILES
                              : strncmp(word, GROWTH, strlen(GROWTH)) == 0 ? RULE_LAUNCHES
                                                                           : RULE_KINDS;
        if (kind == RULE_KINDS)
            FAIL("--fail-on '%s': expected %s", word, RULES);
        struct rule *rule = &gate->rules[kind];
        if (rule->text && strcmp(rule->text, word) != 0)
            FAIL("--fail-on: give either %s or %s", rule->text, word);
        rule->text = word;
        if (kind == RULE_LAUNCHES)
            rule->growth = parse_percent(word, word + strlen(GROWTH));
    }
}

char *growth_text(const uint64_t counts[SIDES])
{
    int64_t growth = growth_of(counts);
    char *text = text_format("%s to %s", COUNT_TEXT(counts[OLD]), COUNT_TEXT(counts[NEW]));
    if (!growth)
        return text;
    text_append(&text, growth > 0 ? " (+" : " (-", "%s", COUNT_TEXT(llabs(growth)));
    double percent = counts[OLD] ? 100.0 * (double)growth / (double)counts[OLD] : 0;
    text_join(&text, "",
              !counts[OLD]     ? text_format(")")
              : percent >= 100 ? text_format(", %+.0f%%)", percent)
                               : text_format(", %+.4g%%)", percent));
    return text;
}

/* Returns by how many launches or compiles the row breaks the rule. */
static uint64_t excess(enum rule_kind kind, const struct change *row)
{
    if (kind == RULE_LATE_COMPILES)
        return row->late;
    if (kind == RULE_NEW_KERNELS && row->counts[OLD])
        return 0;
    return growth_of(row->counts) > 0 ? (uint64_t)growth_of(row->counts) : 0;
}

/* Takes over `text`. */
static char *with_culprits(char *text, enum rule_kind kind, const change_list *rows)
{
    size_t count = 0;
    vector_each(row, rows) {
        if (!excess(kind, row) || ++count > NAMED_ROWS)
            continue;

        text_append(&text, count == 1 ? ": " : "; ", "%s (%s%s%s%s)", row->name,
                    kind == RULE_LATE_COMPILES ? "" : "+", COUNT_TEXT(excess(kind, row)),
                    row->line ? " at " : "", row->line ? row->line : "");
    }
    if (count > NAMED_ROWS)
        text_append(&text, "; and ", "%s", COUNTED(count - NAMED_ROWS, "more", "more"));
    return text;
}

static char *doubt_text(const struct rule *rule, const struct census *census)
{
    static const char *const causes[] = {
        [DOUBT_CUT_SHORT] = "was cut short",
        [DOUBT_UNKNOWN_END] = "may have been cut short",
        [DOUBT_RUNNING] = "is still running (for a server, see --since)",
        [DOUBT_INEXACT] = "is not exact (the notes say why)",
        [DOUBT_MORE_RUNS] = "adds up more runs than the other side (was its folder used twice?)"};
    const char *side = side_name(rule->side);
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
    char *text = text_format("launches went from");
    text_join(&text, " ",
              growth_text((uint64_t[]){comparison->sides[OLD]->totals.launches,
                                       comparison->sides[NEW]->totals.launches}));
    return text;
}

char *rule_reason(const struct gate *gate, enum rule_kind kind, const struct comparison *comparison)
{
    const struct rule *rule = &gate->rules[kind];
    if (rule->verdict == VERDICT_UNDECIDED)
        return doubt_text(rule, comparison->sides[rule->side]);
    char *text = figures_of(kind, comparison);
    if (rule->verdict == VERDICT_PASSED)
        return text;
    return with_culprits(text, kind,
                         kind == RULE_LATE_COMPILES ? &comparison->compiles : &comparison->kernels);
}
