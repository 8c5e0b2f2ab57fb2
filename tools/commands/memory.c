/* Implements `kprof memory`, which prints who holds device memory, now and at its peak. */
#include "census/findings/findings.h"
#include "census/load/story_words.h"
#include "census/tables/memory_tables.h"
#include "commands/commands.h"
#include "commands/query.h"
#include "commands/report/print.h"
#include "formats/json.h"
#include "formats/print.h"

enum {
    OPTION_KEY = 0x200,
    MOST_FAILURES = 3
};

#define X(id, word) word,
static const char *const key_names[] = {MEMORY_KEYS(X)};
#undef X

struct request {
    struct query query;
    long key; /* -1 without --by */
};

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
#define X(id, word) "|" word
    static const char choices[] = MEMORY_KEYS(X);
#undef X
    struct request *request = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &request->query;
    else if (key == OPTION_KEY)
        request->key = choice_of("--by", choices + 1, argument);
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

static struct memory_report report_of(const struct census *census, long asked)
{
    struct memory_report report = {.findings = memory_findings_of(census)};
    vector_each(process, &census->processes)
        vector_each(ledger, &(*process)->ledgers)
            if (ledger->failure.call.name)
                *APPEND(&report.failures) = ledger;
    enum memory_key key = asked < 0 ? usual_memory_key_of_run(census) : (enum memory_key)asked;
    report.by = key_names[key];
    report.groups = holdings_of(census, key);
    return report;
}

static void print_failures(const struct memory_report *report, enum format format)
{
    for (size_t i = 0; i < report->failures.count && i < MOST_FAILURES; i++) {
        const struct failed_allocation *failure = &report->failures.items[i]->failure;
        char *text = text_format("%s, and the program %s.%s",
                                 COUNTED(failure->count, "allocation failed", "allocations failed"),
                                 failure->is_recovered ? "went on" : "did not recover",
                                 failure->count > 1 ? " The last one:" : "");
        text_join(&text, " ", failure_text(report->failures.items[i]));
        print_and_free(start_paragraphs(stdout, format), format, text);
    }
    if (report->failures.count > MOST_FAILURES)
        print_paragraph(stdout, format, "... and %zu more; --format json lists all",
                        report->failures.count - MOST_FAILURES);
}

static void print_for_people(const struct memory_report *report, const struct view *view)
{
    const struct census *census = view->census;
    if (!report->groups.count && !report->failures.count) {
        print_paragraph(stdout, view->format, "No device memory or pinned memory was allocated.");
        return;
    }
    print_memory_totals(census, view->format, stdout);
    print_table(&holding_table, STRUCTS(report->groups), view, stdout);
    print_table(&device_memory_table, STRUCTS(census->device_memory), view, stdout);
    print_failures(report, view->format);
    print_paragraph(
        start_paragraphs(stdout, view->format), view->format,
        "Note: A framework's cached blocks look live here, and belong to the line that first "
        "needed them. OTHER USE is the rest of what the driver last said was in use: contexts, "
        "code, graphs, the spare room of pools, and processes that are not in this run.");
    print_finding_list(&report->findings, view->format, stdout);
}

int command_memory(int argc, char **argv)
{
#define X(id, word) " " word
    static const struct argp_option options[] = {
        {"by", OPTION_KEY, "KEY", .doc = "Group memory by one of:" MEMORY_KEYS(X)}, {0}};
#undef X
    static const struct argp_child children[] = {{.argp = &query_format_options}, {0}};
    static const struct argp parser = {
        options, parse_option, "[RUN...]",
        "Prints the device memory and pinned memory of a run, live and at its peak, and any "
        "allocation that failed. It groups by Python line where there are any, and else by "
        "library.",
        .children = children};
    struct request request = {.key = -1};
    struct query *query = &request.query;
    int first = argc;
    argp_parse(&parser, argc, argv, 0, &first, &request);
    query->options.skips_counts = query->options.keep_holders = true;

    struct census census;
    query_read_runs(&census, query, argv + first, argc - first);
    if (census.memory.peak_bytes == COUNT_UNKNOWN)
        FAIL("this run has a trace of kprof 0.1.0, which kept no ledger of memory");
    struct memory_report report = report_of(&census, request.key);
    struct view view = query_view(query, &census);
    view.subject = report.by;
    if (query->format == FORMAT_JSON)
        json_print_row(&memory_table, &report, &view, JSON_INDENT(2), stdout);
    else if (query->format == FORMAT_CSV)
        print_table(&holding_table, STRUCTS(report.groups), &view, stdout);
    else
        print_for_people(&report, &view);
    if (query->format != FORMAT_JSON &&
        (!census.exact ||
         census.missing.gaps & (TRACE_GAP_FOLDED_HOLDERS | TRACE_GAP_LOST_ALLOCATIONS)))
        print_notes(stdout, query->format, &census.notes);
    findings_free(&report.findings);
    free(report.groups.items);
    free((void *)report.failures.items);
    census_free(&census);
    query_free(query);
    return 0;
}
