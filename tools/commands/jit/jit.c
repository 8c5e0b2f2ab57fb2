/* Implements `kprof jit`, which lists compiles, links and loads, and points out waste. */
#include "base/span.h"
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
    REASONS_SHOWN = 10,
    LOG_LINES = 8,
    LINES_OF_ONE_ERROR = 3
};

struct request {
    struct query query;
    const char *dump;
};

static int slowest_first(const void *left, const void *right)
{
    const struct event *a = ((const struct code_event *)left)->event;
    const struct event *b = ((const struct code_event *)right)->event;
    int order = most_first(event_total_ns(a), event_total_ns(b));
    return order ? order : most_first(b->at_ns, a->at_ns);
}

/* Failed compiles and links whose first errors are alike. */
struct failure {
    const struct build *example;
    uint64_t count;
    size_t position;
};

/* The file's name, the line and the sizes in an error differ between variants of one source. */
static struct digest digest_of_error(const char *log)
{
    const char *error = strstr(log, "error") ?: log;
    char *text = must(strndup(error, strcspn(error, "\n")));
    size_t kept = 0;
    for (const char *at = text; *at; at++)
        if (!is_digit(*at))
            text[kept++] = *at;
    struct digest digest = digest_of(text, kept, 0);
    free(text);
    return digest;
}

static int commonest_first(const void *left, const void *right)
{
    const struct failure *a = *(const struct failure *const *)left;
    const struct failure *b = *(const struct failure *const *)right;
    return most_first(a->count, b->count) ?: most_first(b->position, a->position);
}

static void print_failure(const struct failure *failure, size_t lines, enum format format)
{
    const struct build *build = failure->example;
    const char *name = build->program ? build->program : compiler_name(build->compiler);
    putchar('\n');
    if (failure->count > 1)
        print_paragraph(stdout, format, "Failed %s times with an error like this: %s",
                        COUNT_TEXT(failure->count), name);
    else
        print_paragraph(stdout, format, "Failed: %s", name);
    const char *log = build->log;
    for (size_t line = 0; *log && line < lines; line++) {
        int length = (int)strcspn(log, "\n");
        print_paragraph(stdout, format, "  %.*s", length, log);
        log += length + strspn(log + length, "\n");
    }
    if (*log)
        print_paragraph(stdout, format, "  ... --format json has the whole log");
}

static size_t within_top(size_t most, const struct view *view)
{
    return view->top && view->top < most ? view->top : most;
}

static void print_failures(const code_event_list *entries, const struct view *view)
{
    VECTOR(struct failure *) failures = {0};
    struct index by_error = {0};
    vector_each(entry, entries) {
        if (!entry->build || !entry->build->log)
            continue;
        union index_value *slot = SLOT(&by_error, digest_of_error(entry->build->log));
        struct failure *failure = slot->pointer;
        if (!failure) {
            slot->pointer = failure = NEW(struct failure);
            *failure = (struct failure){entry->build, 0, failures.count};
            *APPEND(&failures) = failure;
        }
        add_to(&failure->count, event_count(entry->event));
    }
    vector_sort(&failures, commonest_first);
    size_t shown = within_top(LOGS_SHOWN, view);
    uint64_t others = 0;
    for (size_t i = 0; i < failures.count; i++) {
        if (i < shown)
            print_failure(failures.items[i], i ? LINES_OF_ONE_ERROR : LOG_LINES, view->format);
        else
            others += failures.items[i]->count;
    }
    if (others)
        print_paragraph(stdout, view->format,
                        "%s more failed in other ways; --format json has the logs",
                        COUNT_TEXT(others));
    index_free_with_values(&by_error);
    free(failures.items);
}

static void print_reason(const struct build *build, enum format format)
{
    char *text = text_format("%s %s", build->event.result ? "Failed to compile" : "Recompiled",
                             build->program ?: "a function");
    if (build->definition)
        text_append(&text, " ", "(%s)", build->definition);
    if (build->event.line)
        text_append(&text, " ", "at %s", build->event.line);
    text_append(&text, ": ", "%s", build->reason);
    print_and_free(stdout, format, text);
}

/* A failure is quick, but may leave a function uncompiled for good. So failures come first, and
 * then the slowest, as in the table. */
static void print_reasons(const code_event_list *entries, const struct view *view)
{
    size_t shown = view->top ? within_top(REASONS_SHOWN, view) : SIZE_MAX;
    size_t count = 0;
    for (int failed = 1; failed >= 0; failed--) {
        vector_each(entry, entries) {
            const struct build *build = entry->build;
            if (!build || !build->reason || (build->event.result != 0) != failed ||
                count++ >= shown)
                continue;
            if (count == 1)
                putchar('\n');
            print_reason(build, view->format);
        }
    }
    if (count > shown)
        print_paragraph(stdout, view->format, "%s more with a reason; --top 0 shows them all",
                        COUNT_TEXT(count - shown));
}

static void print_total(enum format format, const char *title, struct event_total total)
{
    if (total.count)
        print_paragraph(stdout, format, "%s: %s (%s)", title, COUNT_TEXT(total.count),
                        DURATION_TEXT(total.ns));
}

static void print_names(const struct view *view, const char *title, const kernel_list *kernels,
                        bool by_sources)
{
    char *text = NULL;
    size_t shown = within_top(NAMES_LISTED, view);
    for (size_t i = 0; i < kernels->count && i < shown; i++) {
        const struct kernel *kernel = kernels->items[i];
        size_t count = by_sources ? kernel->sources : kernel->builds;
        text_append(&text, ", ", "%s", kernel->label);
        if (count > 1)
            text_append(&text, " ", "(%zu %s)", count, by_sources ? "sources" : "variants");
    }
    if (kernels->count > shown)
        text_append(&text, " ", "and %zu more", kernels->count - shown);
    if (text)
        print_paragraph(stdout, view->format, "%s: %s", title, text);
    free(text);
}

static void print_waste(const struct waste *waste, const struct view *view)
{
    enum format format = view->format;
    if (waste->repeated.count || waste->unused.count || waste->kernelless.count ||
        waste->late_compiles.count || waste->late_loads.count || waste->many_variants.count ||
        waste->vague_names.count)
        putchar('\n');
    print_total(format, "Repeated, with the same source and options", waste->repeated);
    print_total(format, "Compiled and never launched", waste->unused);
    print_total(format, "Compiled with no kernel in it", waste->kernelless);
    print_total(format, "Late compiles", waste->late_compiles);
    print_total(format, "Late loads", waste->late_loads);
    print_names(view, "One name with many variants", &waste->many_variants, false);
    print_names(view, "Names that tell nothing", &waste->vague_names, true);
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
            print_failures(&events, &view);
            print_reasons(&events, &view);
            print_waste(&waste, &view);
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
