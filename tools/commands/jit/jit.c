/* kprof jit */
#include "jit.h"

#include "commands/commands.h"
#include "dump.h"
#include "option_sets.h"
#include "report.h"

#include <inttypes.h>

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

static int compare_entries(const void *left, const void *right)
{
    const struct event *a = ((const struct entry *)left)->event;
    const struct event *b = ((const struct entry *)right)->event;
    return a->ns == b->ns ? (a->at_ns > b->at_ns) - (a->at_ns < b->at_ns) : a->ns < b->ns ? 1 : -1;
}

static entry_list slowest_first(const struct census *census)
{
    entry_list entries = {0};
    vector_each(build, &census->builds)
        if (event_is_shown(census, &(*build)->event, (*build)->program))
            *APPEND(&entries) = (struct entry){&(*build)->event, .build = *build};
    vector_each(load, &census->loads)
        if (event_is_shown(census, &(*load)->event, (*load)->file))
            *APPEND(&entries) = (struct entry){&(*load)->event, .load = *load};
    vector_sort(&entries, compare_entries);
    return entries;
}

static char *step_of(const struct entry *entry)
{
    if (entry->build)
        return text_format("%s", compiler_name(entry->build->compiler));
    if (entry->load->image.format == TRACE_IMAGE_PTX)
        return text_format("PTX compile");
    const char *format = image_format_name(entry->load->image.format);
    return format ? text_format("load %s", format) : text_format("load");
}

static const char *source_of(const struct entry *entry)
{
    const struct load *load = entry->load;
    const char *name = load ? load->file : entry->build->program;
    if (!name && load && load->maker)
        name = load->maker->program;
    if (name)
        return basename(name);
    return load ? load_library(load) : entry->event->caller;
}

static char *labels_of(const kernel_list *kernels, size_t most)
{
    char *text = NULL;
    for (size_t i = 0; i < kernels->count && i < most; i++)
        text_join(&text, "; ", text_format("%s", kernels->items[i]->label));
    if (kernels->count > most)
        text_join(&text, " ", text_format("+%zu", kernels->count - most));
    return text;
}

static bool has_empty_source(const struct build *build)
{
    vector_each(part, &build->parts)
        if (part->role == TRACE_PART_SOURCE)
            return part->image.size == 0;
    return false;
}

static char *remarks_of(const struct entry *entry)
{
    const struct build *build = entry->build;
    const char *unseen = entry->load ? load_unseen_compiler(entry->load) : NULL;
    char *text = text_format("%s", entry->event->result ? "failed" : "");
    if (entry->load && entry->event->result)
        text_join(&text, ": ", error_name(entry->event->result, false));
    if (build && build->repeat)
        text_join(&text, ", ", text_format("repeat"));
    if (build && build->unused)
        text_join(&text, ", ", text_format("never launched"));
    if (build && build->kernelless)
        text_join(&text, ", ",
                  text_format("%s", has_empty_source(build) ? "empty source" : "no kernels"));
    if (build && build->compiler == TRACE_NVRTC && !digest_is_known(build->source))
        text_join(&text, ", ", text_format("source not observed"));
    if (entry->event->late)
        text_join(&text, ", ", text_format("late"));
    if (unseen)
        text_join(&text, ", ", text_format("%s compile not observed", unseen));
    return text;
}

static void print_entries(const entry_list *entries, size_t shown, enum format format)
{
    static const struct column for_reading[] = {
        {"TIME", COLUMN_NUMBER},     {"STEP", COLUMN_WORD},
        {"LAUNCHES", COLUMN_NUMBER}, {"KERNELS", COLUMN_NAME},
        {"OPTIONS", COLUMN_WORD},    {"MADE BY", COLUMN_NAME},
        {"REMARKS", COLUMN_WORD},    {0}};
    static const struct column for_csv[] = {{"ns", COLUMN_NUMBER},       {"step", COLUMN_WORD},
                                            {"launches", COLUMN_NUMBER}, {"kernels", COLUMN_NAME},
                                            {"options", COLUMN_WORD},    {"function", COLUMN_NAME},
                                            {"remarks", COLUMN_WORD},    {"from", COLUMN_NAME},
                                            {"pid", COLUMN_NUMBER},      {0}};
    bool csv = format == FORMAT_CSV;
    struct sheet sheet = {.columns = csv ? for_csv : for_reading};
    struct option_sets sets = {0};
    for (size_t i = 0; i < shown; i++) {
        const struct entry *entry = &entries->items[i];
        const struct event *event = entry->event;
        const char *source = source_of(entry);
        char *labels = labels_of(&event->kernels, csv ? NAMES_LISTED * NAMES_LISTED : 1);
        sheet_take(&sheet, csv ? count_text(event->ns, format) : duration_text(event->ns));
        sheet_take(&sheet, step_of(entry));
        sheet_take(&sheet, count_text(event->launches, format));
        sheet_take(&sheet, labels           ? labels
                           : source && !csv ? text_format("(%s)", source)
                                            : text_format("%s", ""));
        sheet_take(&sheet,
                   csv ? options_text(entry->build) : option_sets_refer(&sets, entry->build));
        sheet_add(&sheet, event->function);
        sheet_take(&sheet, remarks_of(entry));
        if (csv) {
            sheet_add(&sheet, source);
            sheet_take(&sheet, count_text(event->process->facts.pid, format));
        }
    }
    sheet_print(&sheet, stdout, format);
    print_rest(shown, entries->count, format, stdout);

    option_sets_print(&sets, format);
}

static void print_logs(const entry_list *entries, enum format format)
{
    size_t shown = 0;
    vector_each(entry, entries) {
        const char *log = entry->build ? entry->build->log : NULL;
        if (!log || shown++ >= LOGS_SHOWN)
            continue;
        putchar('\n');
        print_paragraph(stdout, format,
                        text_format("Failed: %s", entry->build->program
                                                      ? entry->build->program
                                                      : compiler_name(entry->build->compiler)));
        for (size_t line = 0; *log && line < LOG_LINES; line++) {
            int length = (int)strcspn(log, "\n");
            print_paragraph(stdout, format, text_format("  %.*s", length, log));
            log += length + strspn(log + length, "\n");
        }
        if (*log)
            print_paragraph(stdout, format, text_format("  ... --format json has the whole log"));
    }
}

static void print_cost(enum format format, const char *title, struct cost cost)
{
    if (!cost.count)
        return;
    char *time = duration_text(cost.ns);
    print_paragraph(stdout, format, text_format("%s: %" PRIu64 " (%s)", title, cost.count, time));
    free(time);
}

static void print_names(enum format format, const char *title, const kernel_list *kernels,
                        bool by_sources)
{
    char *text = NULL;
    for (size_t i = 0; i < kernels->count && i < NAMES_LISTED; i++) {
        const struct kernel *kernel = kernels->items[i];
        size_t count = by_sources ? kernel->sources : kernel->builds;
        text_join(&text, ", ", text_format("%s", kernel->label));
        if (count > 1)
            text_join(&text, " ",
                      text_format("(%zu %s)", count, by_sources ? "sources" : "variants"));
    }
    if (kernels->count > NAMES_LISTED)
        text_join(&text, " ", text_format("and %zu more", kernels->count - NAMES_LISTED));
    if (text)
        print_paragraph(stdout, format, text_format("%s: %s", title, text));
    free(text);
}

static void print_waste(const struct waste *waste, enum format format)
{
    if (waste->repeated.count || waste->unused.count || waste->kernelless.count ||
        waste->late_compiles.count || waste->late_loads.count || waste->many_variants.count ||
        waste->vague_names.count)
        putchar('\n');
    print_cost(format, "Repeated, with the same source and options", waste->repeated);
    print_cost(format, "Compiled and never launched", waste->unused);
    print_cost(format, "Compiled with no kernel in it", waste->kernelless);
    print_cost(format, "Late compiles", waste->late_compiles);
    print_cost(format, "Late loads", waste->late_loads);
    print_names(format, "One name with many variants", &waste->many_variants, false);
    print_names(format, "Names that tell nothing", &waste->vague_names, true);
}

static void print_ledger(const struct census *census, const struct query *query)
{
    enum format format = query->format;
    entry_list entries = slowest_first(census);
    size_t shown = query_has_room(query, entries.count) ? entries.count : query->top;
    struct waste waste = waste_of(census);
    if (format == FORMAT_JSON) {
        print_ledger_json(census, &entries, shown, &waste);
    } else if (format == FORMAT_CSV) {
        print_entries(&entries, shown, format);
        print_notes(stdout, format, census);
    } else {
        print_code_totals(&census->totals, format, stdout);
        print_entries(&entries, shown, format);
        print_logs(&entries, format);
        print_waste(&waste, format);
        print_notes(stdout, format, census);
    }
    waste_free(&waste);
    free(entries.items);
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
        request.query.top = request.query.format == FORMAT_TABLE ? USUAL_ROWS : 0;
    request.query.options.keep_callers = true;
    request.query.options.keep_sources = request.dump;

    struct census census;
    query_read_runs(&census, &request.query, argv + first, argc - first);
    bool done = !request.dump || dump_sources(&census, request.dump);
    if (done)
        print_ledger(&census, &request.query);
    census_free(&census);
    query_free(&request.query);
    return done ? 0 : EXIT_BAD_CALL;
}
