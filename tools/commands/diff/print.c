/* Prints a comparison and the verdicts of --fail-on, in any format. */
#include "commands/diff/print.h"

#include "base/complain.h"
#include "commands/diff/rules.h"
#include "commands/diff/words.h"
#include "formats/json.h"
#include "formats/print.h"

#include <sys/stat.h>
#include <unistd.h>

static void print_total(const struct diff *diff, const char *title, char *figures, char *details)
{
    char *line = text_format("%s:", title);
    text_join(&line, " ", figures);
    if (details)
        text_join(&line, ", ", details);
    print_and_free(stdout, diff->query.format, line);
}

static char *unscaled_text(uint64_t old, uint64_t new)
{
    return growth_text(&(struct measure){{old, new}, .growth = (int64_t) new - (int64_t)old});
}

static void print_stretches(const struct diff *diff)
{
    const struct comparison *comparison = &diff->comparison;
    const uint64_t *lengths = comparison->lengths_ns;
    char *line = text_format(diff->query.last_ns ? "NEW is the last %s, and OLD the %s before it."
                                                 : "NEW is %s long, and OLD %s.",
                             DURATION_TEXT(lengths[NEW]), DURATION_TEXT(lengths[OLD]));
    if (comparison->total.count.error || fabs(comparison->basis.scale - 1) >= 0.0001)
        text_append(&line, " ",
                    "OLD's launches, syncs, memcpys and GPU time are scaled by %.4f to match.",
                    comparison->basis.scale);
    print_and_free(stdout, diff->query.format, line);
}

static void print_times(const struct diff *diff)
{
    char *shares = NULL;
    bool has_share = false;
    bool has_time = false;
    for (enum side side = OLD; side < SIDES; side++) {
        const struct census *census = diff->comparison.sides[side];
        const struct wall_time *time = &census->time;
        bool is_known = time->busy_ns != COUNT_UNKNOWN && time->wall_ns != COUNT_UNKNOWN;
        text_join(&shares, " to ",
                  is_known ? text_format("%s of %s",
                                         SHARE_TEXT(fraction_of(time->busy_ns, time->wall_ns)),
                                         DURATION_TEXT(time->wall_ns))
                           : text_format("not measured"));
        has_share |= is_known;
        has_time |= census->gpu.count > 0;
    }
    if (has_time)
        print_total(diff, "GPU time", time_growth_text(&diff->comparison.total), NULL);
    if (has_share)
        print_total(diff, "GPU busy", shares, NULL);
    else
        free(shares);
}

static void print_operations(const struct diff *diff, const char *title,
                             const struct measure *count)
{
    if (count->sides[OLD] || count->sides[NEW])
        print_total(diff, title, growth_text(count), NULL);
}

static void print_totals(const struct diff *diff)
{
    const struct comparison *comparison = &diff->comparison;
    const struct census *old = comparison->sides[OLD];
    const struct census *new = comparison->sides[NEW];
    char *kinds = NULL;
    for (enum status status = 0; status < STATUS_SAME; status++)
        if (comparison->kernels_by_status[status])
            text_append(&kinds, ", ", "%s %s", COUNT_TEXT(comparison->kernels_by_status[status]),
                        status_name(status));
    size_t rebuilt = 0;
    vector_each(row, &comparison->resources)
        rebuilt +=
            row == comparison->resources.items || row[-1].of_kernel.kernel != row->of_kernel.kernel;
    if (rebuilt)
        text_append(&kinds, ", ", "%s with changed resources", COUNT_TEXT(rebuilt));
    for (int pace = 1; pace >= -1; pace -= 2) {
        size_t count = 0;
        vector_each(row, &comparison->kernels)
            count += change_of_pace(row) == pace && !row->kernel->is_graph;
        if (count)
            text_append(&kinds, ", ", "%s %s", COUNT_TEXT(count), pace > 0 ? "slower" : "faster");
    }
    if (comparison->lengths_ns[NEW])
        print_stretches(diff);
    print_times(diff);
    print_total(diff, "Launches", growth_text(&comparison->total.count),
                old->exact && new->exact ? NULL : text_format("not exact"));
    print_total(diff, "Kernels", unscaled_text(old->totals.kernels, new->totals.kernels),
                kinds ? kinds : text_format("none changed"));
    print_operations(diff, "Syncs", &comparison->total.syncs);
    print_operations(diff, "Memcpys", &comparison->total.memcpys);
    if (comparison->total.memory.sides[OLD] || comparison->total.memory.sides[NEW])
        print_total(diff, "Peak of device memory", bytes_growth_text(&comparison->total.memory),
                    NULL);
    print_total(
        diff, old->has_framework_hooks || new->has_framework_hooks ? "Compiles" : "NVRTC compiles",
        unscaled_text(all_compiles(&old->totals), all_compiles(&new->totals)),
        comparison->late_compiles ? text_format("%s late", COUNT_TEXT(comparison->late_compiles))
                                  : NULL);
    print_total(diff, "Loads", unscaled_text(old->totals.loads, new->totals.loads), NULL);
}

static void print_changes(const struct comparison *comparison, struct view view)
{
    const struct {
        const struct table *table;
        struct value rows;
        const char *subject;
    } lists[] = {{&group_changes, STRUCTS(comparison->groups), view.subject ? view.subject : ""},
                 {&kernel_changes, STRUCTS(comparison->kernels), "kernel"},
                 {&compile_changes, STRUCTS(comparison->compiles), "compile"},
                 {&resource_changes, STRUCTS(comparison->resources), "kernel"}};
    /* CSV is one table, so its rows pile up in the first sheet. */
    struct sheet sheet = {0};
    for (size_t i = 0, count = sizeof lists / sizeof *lists; i < count; i++) {
        view.subject = lists[i].subject;
        if (i && view.format == FORMAT_CSV)
            sheet_add(&sheet, lists[i].table, lists[i].rows, &view);
        else
            sheet = sheet_of(lists[i].table, lists[i].rows, &view);
        if (view.format != FORMAT_CSV || i + 1 == count)
            print_sheet(sheet, stdout);
    }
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
    bool is_in_output = format == FORMAT_TEXT || format == FORMAT_MARKDOWN;
    if (is_in_output)
        putchar('\n');
    for (enum rule_kind kind = 0; kind < RULE_KINDS; kind++) {
        const struct rule *rule = &diff->gate.rules[kind];
        if (!rule->text)
            continue;
        char *reason = rule_reason(&diff->gate, kind, &diff->comparison);
        char *line = text_format("%s %s: %s", words[rule->verdict], rule->text, reason);
        if (is_in_output)
            print_paragraph(stdout, format, "%s", line);
        fflush(stdout);
        if (rule->verdict != VERDICT_PASSED && !(is_in_output && error_is_output()))
            complain("%s", line);
        free(line);
        free(reason);
    }
}

void print_diff(const struct diff *diff)
{
    struct view view = query_view(&diff->query, diff->comparison.sides[NEW]);
    view.context = diff;
    if (is_for_people(&view))
        print_totals(diff);
    if (view.format == FORMAT_JSON) {
        json_print_row(&diff_table, diff, &view, JSON_INDENT(2), stdout);
    } else {
        print_changes(&diff->comparison, view);
        print_notes(stdout, view.format, &diff->comparison.notes);
    }
    if (gate_has_rules(&diff->gate))
        print_verdicts(diff);
}
