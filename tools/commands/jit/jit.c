/* Implements `kprof jit`, which lists compiles, links and loads, and points out waste. */
#include "census/load/words.h"
#include "commands/commands.h"
#include "commands/jit/dump.h"
#include "commands/jit/option_sets.h"
#include "commands/jit/tables.h"
#include "commands/report/print.h"
#include "formats/json.h"
#include "formats/print.h"

enum {
    OPTION_DUMP = 0x200,
    USUAL_ROWS = 40,
    NAMES_LISTED = 8,
    LOGS_SHOWN = 5,
    LOG_LINES = 8
};

struct request {
    struct query query;
    const char *dump;
};

static int slowest_first(const void *left, const void *right)
{
    const struct event *a = ((const struct code_event *)left)->event;
    const struct event *b = ((const struct code_event *)right)->event;
    return a->ns == b->ns ? (a->at_ns > b->at_ns) - (a->at_ns < b->at_ns) : a->ns < b->ns ? 1 : -1;
}

static void print_logs(const code_event_list *entries, enum format format)
{
    size_t shown = 0;
    vector_each(entry, entries) {
        const char *log = entry->build ? entry->build->log : NULL;
        if (!log || shown++ >= LOGS_SHOWN)
            continue;
        putchar('\n');
        print_paragraph(stdout, format, "Failed: %s",
                        entry->build->program ? entry->build->program
                                              : compiler_name(entry->build->compiler));
        for (size_t line = 0; *log && line < LOG_LINES; line++) {
            int length = (int)strcspn(log, "\n");
            print_paragraph(stdout, format, "  %.*s", length, log);
            log += length + strspn(log + length, "\n");
        }
        if (*log)
            print_paragraph(stdout, format, "  ... --format json has the whole log");
    }
}

static void print_total(enum format format, const char *title, struct event_total total)
{
    if (total.count)
        print_paragraph(stdout, format, "%s: %s (%s)", title, COUNT_TEXT(total.count),
                        DURATION_TEXT(total.ns));
}

static void print_names(enum format format, const char *title, const kernel_list *kernels,
                        bool by_sources)
{
    char *text = NULL;
    for (size_t i = 0; i < kernels->count && i < NAMES_LISTED; i++) {
        const struct kernel *kernel = kernels->items[i];
        size_t count = by_sources ? kernel->sources : kernel->builds;
        text_append(&text, ", ", "%s", kernel->label);
        if (count > 1)
            text_append(&text, " ", "(%zu %s)", count, by_sources ? "sources" : "variants");
    }
    if (kernels->count > NAMES_LISTED)
        text_append(&text, " ", "and %zu more", kernels->count - NAMES_LISTED);
    if (text)
        print_paragraph(stdout, format, "%s: %s", title, text);
    free(text);
}

static void print_waste(const struct waste *waste, enum format format)
{
    if (waste->repeated.count || waste->unused.count || waste->kernelless.count ||
        waste->late_compiles.count || waste->late_loads.count || waste->many_variants.count ||
        waste->vague_names.count)
        putchar('\n');
    print_total(format, "Repeated, with the same source and options", waste->repeated);
    print_total(format, "Compiled and never launched", waste->unused);
    print_total(format, "Compiled with no kernel in it", waste->kernelless);
    print_total(format, "Late compiles", waste->late_compiles);
    print_total(format, "Late loads", waste->late_loads);
    print_names(format, "One name with many variants", &waste->many_variants, false);
    print_names(format, "Names that tell nothing", &waste->vague_names, true);
}

static void print_jit(const struct census *census, const struct query *query)
{
    struct view view = query_view(query, census);
    code_event_list events = code_events(census);
    vector_sort(&events, slowest_first);
    struct waste waste = waste_of(census);
    if (view.format == FORMAT_JSON) {
        size_t shown = view.top && view.top < events.count ? view.top : events.count;
        struct jit_document document = {code_lists_of(events.items, shown), &waste};
        json_print_row(&jit_table, &document, &view, 0, stdout);
        code_lists_free(&document.code);
    } else {
        struct option_sets sets = {0};
        view.context = &sets;
        if (is_for_people(&view))
            print_code_totals(&census->totals, view.format, stdout);
        print_table(&code_event_table, STRUCTS(events), &view, stdout);
        if (is_for_people(&view)) {
            option_sets_print(&sets, view.format);
            print_logs(&events, view.format);
            print_waste(&waste, view.format);
        }
        print_notes(stdout, view.format, &census->notes);
    }
    waste_free(&waste);
    free(events.items);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    struct request *request = state->input;
    if (key == ARGP_KEY_INIT)
        state->child_inputs[0] = &request->query;
    else if (key == OPTION_DUMP)
        request->dump = argument;
    else
        return ARGP_ERR_UNKNOWN;
    return 0;
}

int command_jit(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"dump", OPTION_DUMP, "DIR",
         .doc = "Write each source as DIR/<kernel>.cu; the run needs --sources"},
        {0}};
    static const struct argp_child children[] = {{.argp = &query_output_options}, {0}};
    static const struct argp parser = {
        options, parse_option, "[RUN...]",
        "Lists compiles, links and loads, slowest first, and points out waste.",
        .children = children};
    struct request request = {.query.top = SIZE_MAX};
    int first = argc;
    argp_parse(&parser, argc, argv, 0, &first, &request);
    if (request.query.top == SIZE_MAX)
        request.query.top = request.query.format == FORMAT_TEXT ? USUAL_ROWS : 0;
    request.query.options.keep_callers = true;
    request.query.options.keep_sources = request.dump;

    struct census census;
    query_read_runs(&census, &request.query, argv + first, argc - first);
    bool done = !request.dump || dump_sources(&census, request.dump);
    if (done)
        print_jit(&census, &request.query);
    census_free(&census);
    query_free(&request.query);
    return done ? 0 : EXIT_BAD_CALL;
}
