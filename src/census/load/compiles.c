/* Adds a trace's compiles, links and loads to the census. */
#include "census/load/contexts.h"
#include "census/load/folding.h"
#include "census/load/frameworks.h"
#include "census/load/stages.h"
#include "names/python.h"

/* Returns the base name of a loaded object. An empty path stands for the program. */
static const char *object_name(struct reader *reader, trace_ref ref)
{
    const char *path = reader_text(reader, ref);
    if (!path)
        return NULL;
    return *path ? basename(path) : reader->process->program;
}

static struct event event_of(struct reader *reader, const struct trace_event *record)
{
    bool is_wanted = !record->paused && scope_names_include(reader, record->context, 0);
    bool is_in_time = stretch_includes(reader->census->options.stretch, record->at_ns);
    const struct trace_context *phase = reader_phase(reader, record->context);
    bool with_frames = reader->census->options.keep_callers || reader->process->has_frameworks;
    const level_list *levels = levels_of(reader, record->context, 0, with_frames);
    const struct level *maker = level_that_compiled(levels);
    const struct level *own = innermost_user_frame(levels, NULL);
    struct event event = {.process = reader->process,
                          .at_ns = record->at_ns,
                          .ns = record->ns <= INT64_MAX ? record->ns : INT64_MAX,
                          .phase = phase ? context_name(reader, phase) : NULL,
                          .caller = object_name(reader, record->caller),
                          .function = maker ? maker->place->function : NULL,
                          .line = own ? own->place->line : NULL,
                          .result = record->result,
                          .left_out = !is_wanted || !is_in_time,
                          .is_only_too_early = is_wanted && !is_in_time,
                          .late = phase && phase->detail & TRACE_PHASE_STEADY};
    read_author(reader, record, &event);
    const char *texts[] = {event.phase, event.caller, event.function, event.line};
    for (size_t i = 0; i < sizeof texts / sizeof *texts; i++)
        reader_spend_text(reader, texts[i]);
    return event;
}

/* The file name of an extension module, such as driver.cpython-312-x86_64-linux-gnu.so, says
 * little and changes with the interpreter. */
static const char *package_of(struct reader *reader, trace_ref object)
{
    static const char installed[] = "-packages/";
    const char *path = trace_text(&reader->trace, object);
    const char *name = path ? basename(path) : "";
    if (!path || (!strstr(name, ".cpython-") && !strstr(name, ".abi3.")))
        return NULL;
    for (const char *at = path; (at = strstr(at, installed));)
        name = at += strlen(installed);
    if (strncmp(name, "cupy_backends/", strlen("cupy_backends/")) == 0)
        name = "cupy";
    return text_pool_take(&reader->census->texts, must(strndup(name, strcspn(name, "/."))));
}

static void count_loads(struct totals *totals, const struct load *load, uint64_t count, uint64_t ns)
{
    if (load->event.left_out)
        return;
    add_to(load->event.result ? &totals->failed_loads : &totals->loads, count);
    add_to(&totals->load_ns, ns);
    if (load->image.format == TRACE_IMAGE_PTX) {
        add_to(&totals->ptx_loads, count);
        add_to(&totals->ptx_load_ns, ns);
    }
}

static void count_builds(struct totals *totals, const struct build *build, uint64_t count,
                         uint64_t ns)
{
    if (build->event.left_out)
        return;
    if (is_framework_compile(build)) {
        add_to(&totals->framework_compiles, count);
        add_to(&totals->framework_compile_ns, build->is_nested ? 0 : ns);
        return;
    }
    add_to(build->from_nvrtc ? &totals->compiles : &totals->links, count);
    add_to(build->from_nvrtc ? &totals->compile_ns : &totals->link_ns, ns);
    add_to(&totals->failed_compiles, build->from_nvrtc && build->event.result ? count : 0);
}

static void add_to_event(struct event *event, uint64_t count, uint64_t ns, uint64_t last_at_ns)
{
    add_to(&event->repeats, count);
    add_to(&event->repeats_ns, ns);
    if (last_at_ns > event->last_at_ns)
        event->last_at_ns = last_at_ns;
}

static struct digest key_of_load(const struct trace_load *record)
{
    struct trace_load timeless = *record;
    timeless.event.at_ns = timeless.event.ns = 0;
    return digest_of(&timeless, sizeof timeless, 0);
}

/* The preload keeps the first loads of an image apart. If it went on to count further ones, they
 * all become one row here. This gives the keys of such rows. A timeline needs each load's time. */
static struct index repeated_loads(const struct reader *reader)
{
    struct index rows = {0};
    trace_each(ref, &reader->trace, TRACE_REPEATS) {
        const struct trace_repeats *repeats = trace_body(&reader->trace, ref, TRACE_REPEATS);
        const struct trace_load *first = trace_body(&reader->trace, repeats->first, TRACE_LOAD);
        if (first && repeats->count && !reader->process->record.timeline &&
            !reader->census->options.stretch.to_ns)
            SLOT(&rows, key_of_load(first));
    }
    return rows;
}

static void add_load(struct reader *reader, trace_ref ref, const struct index *rows)
{
    const struct trace_load *record = trace_body(&reader->trace, ref, TRACE_LOAD);
    union index_value *row = rows->count ? index_find(rows, key_of_load(record)) : NULL;
    struct load *load = row ? row->pointer : NULL;
    uint64_t ns = record->event.ns <= INT64_MAX ? record->event.ns : INT64_MAX;
    if (load) {
        add_to_event(&load->event, 1, ns, record->event.at_ns);
    } else {
        const char *function = reader_text(reader, record->function);
        load = *APPEND(&reader->census->loads) = NEW(struct load);
        *load = (struct load){.event = event_of(reader, &record->event),
                              .function = function ? function : "load",
                              .holder = object_name(reader, record->holder),
                              .file = reader_text(reader, record->file),
                              .image = record->image};
        load->package = package_of(reader, record->holder ? record->holder : record->event.caller);
        if (record->holder)
            load->event.author = author_of_object(reader, record->holder);
    }
    if (row)
        row->pointer = load;
    memo_of(reader, record)->made = load;
    count_loads(&reader->census->totals, load, 1, ns);
}

static void add_build(struct reader *reader, trace_ref ref)
{
    const struct trace_compile *record = trace_body(&reader->trace, ref, TRACE_COMPILE);
    struct build *build = NEW(struct build);
    *build = (struct build){.event = event_of(reader, &record->event),
                            .compiler = record->compiler,
                            .program = reader_text(reader, record->program),
                            .log = reader_text(reader, record->log),
                            .source = record->source,
                            .request = record->request,
                            .mentions_kernels = record->mentions_kernels,
                            .from_nvrtc = record->compiler == TRACE_NVRTC,
                            .is_nested = compile_is_nested(reader, record)};
    build->event.has_unknown_code = is_framework_compile(build) && build->compiler != TRACE_TRITON;
    if (is_framework_compile(build)) {
        reader->process->compilers |= 1U << build->compiler;
        build->is_autotuning = enclosing_work_of(reader, record->event.context) & IN_AUTOTUNING;
    }
    *APPEND(&reader->census->builds) = build;
    memo_of(reader, record)->made = build;
    count_builds(&reader->census->totals, build, 1, build->event.ns);
}

static void add_framework_details(struct reader *reader,
                                  const struct trace_framework_compile *record)
{
    struct build *build = reader_made(reader, record->compile, TRACE_COMPILE);
    reader->dangling |= !build;
    if (!build)
        return;
    const char *definition = reader_text(reader, record->definition);
    /* An autotuner compiles one kernel many times on purpose, and so does Inductor. */
    build->reason =
        build->is_autotuning || build->is_nested ? NULL : reader_text(reader, record->reason);
    build->definition =
        definition ? names_python_installed_path(definition) ?: basename(definition) : NULL;
    build->cache = record->cache;
    build->tracing_ns = record->tracing_ns & INT64_MAX;
    reader_spend_text(reader, build->reason);
    reader_spend_text(reader, definition);
}

static void note_folding(struct census *census, uint32_t flags, const char *calls)
{
    if (flags & TRACE_REPEATS_ANY_CODE)
        census_note(
            census,
            "A process made more than %s different %s. Of the later ones, those that did not "
            "repeat share one row. Totals are whole, but variants, waste and `built` miss them.",
            COUNT_TEXT(TRACE_MOST_CODE_RECORDS), calls);
    else if (flags)
        census_note(census,
                    "Some %s have no phase, range or line: a process keeps those for %s places of "
                    "one piece of code, and for %s in all. Totals are whole.",
                    calls, COUNT_TEXT(TRACE_MOST_PLACES_OF_CODE),
                    COUNT_TEXT(TRACE_MOST_CODE_RECORDS));
    if (flags && (census->options.phase || census->options.range))
        census_note(census,
                    "Those %s are in no phase or range, so the count here is a lower bound.",
                    calls);
}

static void add_repeats(struct reader *reader, const struct trace_repeats *record)
{
    struct load *load = reader_made(reader, record->first, TRACE_LOAD);
    struct build *build = reader_made(reader, record->first, TRACE_COMPILE);
    struct event *event = load ? &load->event : build ? &build->event : NULL;
    reader->dangling |= !event;
    if (!event)
        return;
    /* One of the calls in the stretch takes the place of the first one. */
    bool replaces_first = event->is_only_too_early && record->count;
    if (replaces_first) {
        event->left_out = event->is_only_too_early = false;
        event->ns = record->ns / record->count & INT64_MAX;
        event->at_ns = reader->census->options.stretch.from_ns;
    }
    if (load)
        count_loads(&reader->census->totals, load, record->count, record->ns);
    else
        count_builds(&reader->census->totals, build, record->count, record->ns);
    add_to_event(event, record->count - replaces_first,
                 record->ns - (replaces_first ? event->ns : 0), record->last_at_ns);
    note_folding(reader->census, record->flags, load ? "loads" : "compiles and links");
}

/* `kprof jit --dump` writes a source that must compile again, so its bytes stay as they are. */
static const char *source_text(struct reader *reader, trace_ref ref)
{
    const struct trace_string *string = trace_body(&reader->trace, ref, TRACE_STRING);
    if (!string || !reader->census->options.keep_sources)
        return NULL;
    struct memo *memo = memo_of(reader, string);
    if (!memo->raw_text) {
        union index_value *slot =
            SLOT(&reader->census->scratch->owned, digest_of_text(string->text));
        if (!slot->pointer)
            slot->pointer = must(strdup(string->text));
        memo->raw_text = slot->pointer;
    }
    return memo->raw_text;
}

static void add_part(struct reader *reader, const struct trace_part *record)
{
    struct build *build = reader_made(reader, record->compile, TRACE_COMPILE);
    if (!build) {
        reader->dangling = true;
    } else if (record->role == TRACE_PART_ENTRY) {
        build->entries++;
        struct kernel *kernel = reader_kernel(reader, record->name);
        if (kernel)
            *APPEND(&build->event.kernels) = kernel;
    } else {
        bool is_source = record->role == TRACE_PART_SOURCE || record->role == TRACE_PART_HEADER;
        *APPEND(&build->parts) =
            (struct build_part){.role = record->role,
                                .name = reader_text(reader, record->name),
                                .text = is_source ? source_text(reader, record->text)
                                                  : reader_text(reader, record->text),
                                .image = record->image};
        reader_spend_text(reader, is_source ? NULL : reader_text(reader, record->text));
    }
}

/* follow_compile_chains matches each input of a link with each kernel of that input, and a report
 * may list the link's kernels for each input. That comes after the last trace, when it is too late
 * to refuse one, so the work is counted here. */
static void count_link_work(struct reader *reader)
{
    const struct census *census = reader->census;
    uint64_t inputs = 0;
    uint64_t most_kernels = 0;
    for (size_t i = reader->first_build; i < census->builds.count; i++) {
        const struct build *build = census->builds.items[i];
        uint64_t before = inputs;
        vector_each(part, &build->parts)
            inputs += part->role == TRACE_PART_INPUT;
        vector_each(kernel, &build->event.kernels)
            add_to(&reader->text_bytes, (inputs - before) * strlen((*kernel)->symbol));
        if (build->entries > most_kernels)
            most_kernels = build->entries;
    }
    reader_spend(reader, LOOKUP_STEPS * inputs * most_kernels);
}

void read_compiles_and_loads(struct reader *reader)
{
    const struct trace *trace = &reader->trace;
    struct index rows = repeated_loads(reader);
    trace_each(ref, trace, TRACE_LOAD)
        add_load(reader, ref, &rows);
    index_free(&rows);
    trace_each(ref, trace, TRACE_COMPILE)
        add_build(reader, ref);
    trace_each(ref, trace, TRACE_FRAMEWORK_COMPILE)
        add_framework_details(reader, trace_body(trace, ref, TRACE_FRAMEWORK_COMPILE));
    trace_each(ref, trace, TRACE_REPEATS)
        add_repeats(reader, trace_body(trace, ref, TRACE_REPEATS));
    trace_each(ref, trace, TRACE_PART)
        add_part(reader, trace_body(trace, ref, TRACE_PART));
    count_link_work(reader);
    trace_each(ref, trace, TRACE_CONTEXT) {
        const struct trace_context *phase = reader_phase(reader, ref);
        reader->census->late_is_defined |= phase && phase->detail & TRACE_PHASE_STEADY;
    }
}
