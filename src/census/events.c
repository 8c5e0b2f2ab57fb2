/* Takes in a trace's compiles, links and loads. */
#include "census/contexts.h"

static struct event event_of(struct intake *intake, const struct trace_event *record)
{
    bool in_scope = intake_in_scope(intake, record->context, 0);
    const struct trace_context *phase = intake_phase(intake, record->context);
    const step_list *steps =
        steps_of(intake, record->context, 0, intake->census->options.keep_callers);
    const struct step *maker = step_that_made(steps);
    const struct step *own = step_to_change(steps, NULL);
    return (struct event){.process = intake->process,
                          .at_ns = record->at_ns,
                          .ns = record->ns <= INT64_MAX ? record->ns : INT64_MAX,
                          .phase = phase ? intake_text(intake, phase->name) : NULL,
                          .caller = intake_object(intake, record->caller),
                          .function = maker ? maker->place->function : NULL,
                          .line = own ? own->place->line : NULL,
                          .result = record->result,
                          .left_out = record->paused || !in_scope,
                          .late = phase && phase->detail & TRACE_PHASE_STEADY};
}

/* The file name of an extension module, such as driver.cpython-312-x86_64-linux-gnu.so, says
 * little and changes with the interpreter. */
static const char *package_of(struct intake *intake, trace_ref object)
{
    static const char installed[] = "-packages/";
    const char *path = trace_text(&intake->trace, object);
    const char *name = path ? basename(path) : "";
    if (!path || (!strstr(name, ".cpython-") && !strstr(name, ".abi3.")))
        return NULL;
    for (const char *at = path; (at = strstr(at, installed));)
        name = at += strlen(installed);
    if (strncmp(name, "cupy_backends/", strlen("cupy_backends/")) == 0)
        name = "cupy";
    return text_pool_take(&intake->census->texts, must(strndup(name, strcspn(name, "/."))));
}

static void add_load(struct intake *intake, trace_ref ref)
{
    const struct trace_load *record = trace_body(&intake->trace, ref, TRACE_LOAD);
    const char *function = intake_text(intake, record->function);
    struct load *load = NEW(struct load);
    *load = (struct load){.event = event_of(intake, &record->event),
                          .function = function ? function : "load",
                          .holder = intake_object(intake, record->holder),
                          .file = intake_text(intake, record->file),
                          .image = record->image};
    load->package = package_of(intake, record->holder ? record->holder : record->event.caller);
    *APPEND(&intake->census->loads) = load;
    memo_of(intake, record)->made = load;

    struct totals *totals = &intake->census->totals;
    if (load->event.left_out)
        return;
    add_to(load->event.result ? &totals->failed_loads : &totals->loads, 1);
    add_to(&totals->load_ns, load->event.ns);
    if (load->image.format == TRACE_IMAGE_PTX) {
        totals->ptx_loads++;
        add_to(&totals->ptx_load_ns, load->event.ns);
    }
}

static void add_build(struct intake *intake, trace_ref ref)
{
    const struct trace_compile *record = trace_body(&intake->trace, ref, TRACE_COMPILE);
    struct build *build = NEW(struct build);
    *build = (struct build){.event = event_of(intake, &record->event),
                            .compiler = record->compiler,
                            .program = intake_text(intake, record->program),
                            .log = intake_text(intake, record->log),
                            .source = record->source,
                            .request = record->request,
                            .mentions_kernels = record->mentions_kernels,
                            .from_nvrtc = record->compiler == TRACE_NVRTC};
    *APPEND(&intake->census->builds) = build;
    memo_of(intake, record)->made = build;

    struct totals *totals = &intake->census->totals;
    if (build->event.left_out)
        return;
    add_to(build->from_nvrtc ? &totals->compiles : &totals->links, 1);
    add_to(build->from_nvrtc ? &totals->compile_ns : &totals->link_ns, build->event.ns);
    totals->failed_compiles += build->from_nvrtc && build->event.result;
}

/* A source must compile again, so it keeps its bytes whatever their encoding. */
static const char *source_text(struct intake *intake, trace_ref ref)
{
    const struct trace_string *string = trace_body(&intake->trace, ref, TRACE_STRING);
    if (!string || !intake->census->options.keep_sources)
        return NULL;
    struct memo *memo = memo_of(intake, string);
    if (!memo->raw_text) {
        union index_value *slot = SLOT(&intake->census->raw_texts, digest_of_text(string->text));
        if (!slot->pointer)
            slot->pointer = must(strdup(string->text));
        memo->raw_text = slot->pointer;
    }
    return memo->raw_text;
}

static void add_part(struct intake *intake, const struct trace_part *record)
{
    struct build *build = intake_made(intake, record->compile, TRACE_COMPILE);
    if (!build) {
        intake->dangling = true;
    } else if (record->role == TRACE_PART_ENTRY) {
        struct kernel *kernel = intake_kernel(intake, record->name);
        if (kernel)
            *APPEND(&build->event.kernels) = kernel;
    } else {
        bool is_source = record->role == TRACE_PART_SOURCE || record->role == TRACE_PART_HEADER;
        *APPEND(&build->parts) =
            (struct build_part){.role = record->role,
                                .name = intake_text(intake, record->name),
                                .text = is_source ? source_text(intake, record->text)
                                                  : intake_text(intake, record->text),
                                .image = record->image};
    }
}

void intake_events(struct intake *intake)
{
    const struct trace *trace = &intake->trace;
    trace_each(ref, trace, TRACE_LOAD)
        add_load(intake, ref);
    trace_each(ref, trace, TRACE_COMPILE)
        add_build(intake, ref);
    trace_each(ref, trace, TRACE_PART)
        add_part(intake, trace_body(trace, ref, TRACE_PART));
    trace_each(ref, trace, TRACE_CONTEXT) {
        const struct trace_context *phase = intake_phase(intake, ref);
        intake->census->late_is_defined |= phase && phase->detail & TRACE_PHASE_STEADY;
    }
}
