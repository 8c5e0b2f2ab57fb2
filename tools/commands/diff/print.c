#include "commands/diff/print.h"

#include "commands/commands.h"
#include "commands/diff/rules.h"
#include "report.h"

#include <ctype.h>
#include <sys/stat.h>
#include <unistd.h>

static void print_total(const struct diff *diff, const char *title, uint64_t old, uint64_t new,
                        char *details)
{
    char *line = text_format("%s:", title);
    text_join(&line, " ", growth_text((uint64_t[]){old, new}));
    if (details)
        text_join(&line, ", ", details);
    print_paragraph(stdout, diff->query.format, line);
}

static void print_totals(const struct diff *diff)
{
    const struct comparison *comparison = &diff->comparison;
    const struct census *old = comparison->sides[OLD];
    const struct census *new = comparison->sides[NEW];
    char *kinds = NULL;
    for (enum status status = 0; status < STATUS_SAME; status++)
        if (comparison->kernels_by_status[status])
            text_join(&kinds, kinds ? ", " : "",
                      counted(comparison->kernels_by_status[status], status_name(status),
                              status_name(status)));
    print_total(diff, "Launches", old->totals.launches, new->totals.launches,
                old->exact && new->exact ? NULL : text_format("not exact"));
    print_total(diff, "Kernels", old->totals.kernels, new->totals.kernels,
                kinds ? kinds : text_format("none changed"));
    print_total(diff, "NVRTC compiles", old->totals.compiles, new->totals.compiles,
                comparison->late_compiles ? counted(comparison->late_compiles, "late", "late")
                                          : NULL);
    print_total(diff, "Loads", old->totals.loads, new->totals.loads, NULL);
}

static char *signed_text(int64_t number, enum format format)
{
    char *text = text_format("%s", number < 0 ? "-" : number && format != FORMAT_CSV ? "+" : "");
    text_join(&text, "", count_text(llabs(number), format));
    return text;
}

static void add_row(struct sheet *sheet, const struct diff *diff, const char *kind,
                    const struct change *row)
{
    enum format format = diff->query.format;
    bool has_late = format != FORMAT_CSV ? row->late != 0
                                         : strcmp(kind, "compile") == 0 &&
                                               diff->comparison.sides[NEW]->late_is_defined;
    sheet_take(sheet, signed_text(growth_of(row->counts), format));
    sheet_take(sheet, count_text(row->counts[OLD], format));
    sheet_take(sheet, count_text(row->counts[NEW], format));
    sheet_take(sheet, count_text(has_late ? row->late : COUNT_UNKNOWN, format));
    sheet_add(sheet, status_name(change_status(row)));
    sheet_add(sheet, row->name);
    sheet_add(sheet, row->kernel ? row->kernel->origin : NULL);
    sheet_add(sheet, row->line);
    if (format == FORMAT_CSV) {
        sheet_add(sheet, kind);
        sheet_add(sheet, row->kernel ? row->kernel->symbol : NULL);
    }
}

/* Gives how many rows there are, with those that --top left out. */
static size_t add_rows(struct sheet *sheet, const struct diff *diff, const char *kind,
                       const change_list *rows)
{
    size_t all = 0;
    vector_each(row, rows)
        if (row->is_shown && query_has_room(&diff->query, all++))
            add_row(sheet, diff, kind, row);
    return all;
}

static void print_rows(const struct diff *diff, const char *kind, const change_list *rows)
{
    char *title = must(strdup(kind));
    for (char *letter = title; *letter; letter++)
        *letter = (char)toupper(*letter);
    const struct column columns[] = {
        {"CHANGE", COLUMN_NUMBER}, {"OLD", COLUMN_NUMBER},  {"NEW", COLUMN_NUMBER},
        {"LATE", COLUMN_NUMBER},   {"STATUS", COLUMN_WORD}, {title, COLUMN_NAME},
        {"ORIGIN", COLUMN_WORD},   {"LINE", COLUMN_WORD},   {0}};
    struct sheet sheet = {.columns = columns};
    size_t all = add_rows(&sheet, diff, kind, rows);
    sheet_print(&sheet, stdout, diff->query.format);
    print_rest(query_has_room(&diff->query, all) ? all : diff->query.top, all, diff->query.format,
               stdout);
    free(title);
}

static void print_csv(const struct diff *diff)
{
    static const struct column columns[] = {{"change", COLUMN_NUMBER},
                                            {"old", COLUMN_NUMBER},
                                            {"new", COLUMN_NUMBER},
                                            {"late", COLUMN_NUMBER},
                                            {"status", COLUMN_WORD},
                                            {"name", COLUMN_NAME},
                                            {"origin", COLUMN_WORD},
                                            {"line", COLUMN_WORD},
                                            {"kind", COLUMN_WORD},
                                            {"symbol", COLUMN_NAME},
                                            {0}};
    struct sheet sheet = {.columns = columns};
    add_rows(&sheet, diff, "group", &diff->comparison.groups);
    add_rows(&sheet, diff, "kernel", &diff->comparison.kernels);
    add_rows(&sheet, diff, "compile", &diff->comparison.compiles);
    sheet_print(&sheet, stdout, FORMAT_CSV);
}

static void print_tables(const struct diff *diff)
{
    print_totals(diff);
    if (diff->query.options.by)
        print_rows(diff, group_key_name(diff->query.options.by), &diff->comparison.groups);
    print_rows(diff, "kernel", &diff->comparison.kernels);
    print_rows(diff, "compile", &diff->comparison.compiles);
}

static bool error_is_output(void)
{
    struct stat out;
    struct stat error;
    return fstat(STDOUT_FILENO, &out) == 0 && fstat(STDERR_FILENO, &error) == 0 &&
           out.st_dev == error.st_dev && out.st_ino == error.st_ino;
}

static void print_verdicts(const struct diff *diff)
{
    static const char *const words[] = {[VERDICT_PASSED] = "Passed",
                                        [VERDICT_UNDECIDED] = "Cannot judge",
                                        [VERDICT_FAILED] = "Failed"};
    enum format format = diff->query.format;
    bool is_in_output = format == FORMAT_TABLE || format == FORMAT_MARKDOWN;
    if (is_in_output)
        putchar('\n');
    for (enum rule_kind kind = 0; kind < RULE_KINDS; kind++) {
        const struct rule *rule = &diff->gate.rules[kind];
        if (!rule->text)
            continue;
        char *reason = rule_reason(&diff->gate, kind, &diff->comparison);
        char *line = text_format("%s %s: %s", words[rule->verdict], rule->text, reason);
        if (is_in_output)
            print_paragraph(stdout, format, must(strdup(line)));
        fflush(stdout);
        if (rule->verdict != VERDICT_PASSED && !(is_in_output && error_is_output()))
            complain("%s", line);
        free(line);
        free(reason);
    }
}

void print_diff(const struct diff *diff)
{
    enum format format = diff->query.format;
    if (format == FORMAT_JSON) {
        print_diff_json(diff);
    } else {
        (format == FORMAT_CSV ? print_csv : print_tables)(diff);
        print_notes(stdout, format, &(struct census){.notes = diff->comparison.notes});
    }
    if (gate_has_rules(&diff->gate))
        print_verdicts(diff);
}
