#include "json.h"

#include "calls.h"
#include "groups.h"
#include "ranks.h"
#include "times.h"

enum {
    SCHEMA = 1
};

json_t *json_take_text(char *text)
{
    json_t *string = must(json_string_nocheck(text));
    free(text);
    return string;
}

json_t *json_of_count(uint64_t count)
{
    return count == COUNT_UNKNOWN ? json_null() : json_integer(NUMBER(count));
}

void json_print(json_t *document, FILE *out)
{
    json_dumpf(document, out, JSON_INDENT(2));
    fputc('\n', out);
    json_decref(document);
}

json_t *json_of_texts(const text_list *texts)
{
    json_t *list = json_array();
    vector_each(text, texts)
        json_array_append_new(list, json_string(*text));
    return list;
}

static json_t *json_of_totals(const struct census *census)
{
    json_t *totals = json_object();
#define PUT(field) json_object_set_new(totals, #field, json_integer(NUMBER(census->totals.field)))
    PUT(launches);
    PUT(kernels);
    PUT(compiles);
    PUT(loads);
    json_object_set_new(totals, "processes", json_integer(NUMBER(census->processes.count)));
    PUT(from_graphs);
    PUT(graph_launches);
    PUT(captured);
    PUT(refused);
    PUT(failed_compiles);
    PUT(compile_ns);
    PUT(links);
    PUT(link_ns);
    PUT(failed_loads);
    PUT(load_ns);
    PUT(ptx_loads);
    PUT(ptx_load_ns);
    PUT(unloads);
    PUT(unbalanced_pops);
#undef PUT
    return with_total_times(totals, census);
}

json_t *json_of_run(const struct census *census)
{
    json_t *processes = json_array();
    vector_each(each, &census->processes) {
        const struct process *process = *each;
        json_t *rank = process->facts.rank < 0 ? json_null() : json_integer(process->facts.rank);
        json_array_append_new(
            processes,
            json_pack("{sI so ss ss ss sI so ss}", "pid", NUMBER(process->facts.pid), "rank", rank,
                      "host", process->host, "command", process->command, "ended",
                      ending_name(process->ended), "launches", NUMBER(process->launches), "devices",
                      json_of_texts(&process->devices), "id", process->id));
    }
    char *phase = census->options.phase ? text_valid(census->options.phase) : NULL;
    char *range = census->options.range ? text_valid(census->options.range) : NULL;
    json_t *run =
        must(json_pack("{si sb so s{ss? ss?} so so}", "schema", SCHEMA, "exact", census->exact,
                       "notes", json_of_texts(&census->notes), "scope", "phase", phase, "range",
                       range, "totals", json_of_totals(census), "processes", processes));
    free(phase);
    free(range);
    return run;
}

json_t *json_of_symbols(const kernel_list *kernels)
{
    json_t *symbols = json_array();
    vector_each(kernel, kernels)
        json_array_append_new(symbols, json_string((*kernel)->symbol));
    return symbols;
}

/* Adds the keys that builds and loads share. */
static json_t *with_event(const struct census *census, const struct event *event, json_t *object)
{
    json_t *late = census->late_is_defined ? json_boolean(event->late) : json_null();
    uint64_t at_ns = event_since_start(census, event);
    json_object_update_new(
        object,
        json_pack("{so sb sI so sI sI sI ss? ss? ss? ss?}", "kernels",
                  json_of_symbols(&event->kernels), "ok", event->result == 0, "ns",
                  NUMBER(event->ns), "late", late, "launches", NUMBER(event->launches), "at_ns",
                  NUMBER(at_ns), "pid", NUMBER(event->process->facts.pid), "phase", event->phase,
                  "caller", event->caller, "function", event->function, "line", event->line));
    return must(object);
}

static json_t *json_of_parts(const struct build *build, enum trace_part_role role)
{
    json_t *list = json_array();
    vector_each(part, &build->parts) {
        if (part->role != role)
            continue;
        const char *format = image_format_name(part->image.format);
        if (role == TRACE_PART_INPUT)
            json_array_append_new(list,
                                  json_pack("{ss? ss? ss?}", "name", part->name, "format", format,
                                            "program", part->maker ? part->maker->program : NULL));
        else
            json_array_append_new(list,
                                  json_pack("s?", role == TRACE_PART_OUTPUT ? format : part->text));
    }
    return list;
}

json_t *json_of_build(const struct census *census, const struct build *build)
{
    json_t *object =
        build->compiler == TRACE_NVRTC
            ? json_pack("{ss so}", "program", build->program ? build->program : "",
                        "name_expressions", json_of_parts(build, TRACE_PART_EXPRESSION))
            : json_pack("{ss so}", "linker", compiler_name(build->compiler), "inputs",
                        json_of_parts(build, TRACE_PART_INPUT));
    json_object_update_new(
        object, json_pack("{so so sb sb ss?}", "options", json_of_parts(build, TRACE_PART_OPTION),
                          "outputs", json_of_parts(build, TRACE_PART_OUTPUT), "repeat",
                          build->repeat, "never_launched", build->unused, "log", build->log));
    return with_event(census, &build->event, object);
}

json_t *json_of_load(const struct census *census, const struct load *load)
{
    bool ok = load->event.result == 0;
    json_t *error = ok ? json_null() : json_take_text(error_name(load->event.result, false));
    json_t *bytes = load->image.size ? json_integer(load->image.size) : json_null();
    return with_event(census, &load->event,
                      json_pack("{ss ss? so ss? ss? ss? ss? sb ss? so}", "call", load->function,
                                "format", image_format_name(load->image.format), "bytes", bytes,
                                "file", load->file, "library", load_library(load), "built",
                                ok ? built_name(load_built(load)) : NULL, "program",
                                load->maker ? load->maker->program : NULL, "driver_compile",
                                load->image.format == TRACE_IMAGE_PTX, "compile_not_observed",
                                load_unseen_compiler(load), "error", error));
}

static json_t *json_of_shape(const struct shape_count *count)
{
    const struct trace_shape *shape = &count->shape;
    if (!shape->grid[0])
        return json_pack("{sn sn sn sI}", "grid", "block", "shared_bytes", "launches",
                         NUMBER(count->launches));
    json_t *grid =
        json_pack("[III]", NUMBER(shape->grid[0]), NUMBER(shape->grid[1]), NUMBER(shape->grid[2]));
    if (!shape->block[0])
        return json_pack("{so sn sn sI}", "grid", grid, "block", "shared_bytes", "launches",
                         NUMBER(count->launches));
    return json_pack("{so s[III] sI sI}", "grid", grid, "block", NUMBER(shape->block[0]),
                     NUMBER(shape->block[1]), NUMBER(shape->block[2]), "shared_bytes",
                     NUMBER(shape->shared_bytes), "launches", NUMBER(count->launches));
}

static json_t *json_of_kernel(const struct kernel *kernel)
{
    json_t *shapes = json_array();
    vector_each(shape, &kernel->shapes)
        json_array_append_new(shapes, json_of_shape(shape));
    return must(json_pack("{ss so ss ss ss ss? so sI sI sn so}", "symbol", kernel->symbol, "name",
                          json_take_text(kernel_full_name(kernel)), "label", kernel->label,
                          "origin", kernel->origin, "built", built_name(kernel->built), "library",
                          kernel->library, "variants", json_of_count(kernel->variants), "launches",
                          NUMBER(kernel->launches), "from_graphs", NUMBER(kernel->from_graphs),
                          "gpu_ns", "shapes", shapes));
}

static void add_kernels(json_t *report, const struct census *census, const struct query *query)
{
    json_t *kernels = json_array();
    json_t *captured = json_array();
    vector_each(each, &census->kernels) {
        struct kernel *kernel = *each;
        if (!census_shows(census, kernel))
            continue;
        if ((kernel->launches || kernel->gpu.count) &&
            query_has_room(query, json_array_size(kernels)))
            json_array_append_new(kernels, with_gpu_time(json_of_kernel(kernel), &kernel->gpu));
        if (kernel->captured)
            json_array_append_new(captured,
                                  json_pack("{ss ss sI}", "symbol", kernel->symbol, "label",
                                            kernel->label, "count", NUMBER(kernel->captured)));
    }
    json_object_set_new(report, "kernels", kernels);
    json_object_set_new(report, "captured", captured);
}

static json_t *json_of_refusals(const struct census *census)
{
    json_t *refusals = json_array();
    vector_each(refusal, &census->refusals) {
        if (!census_shows(census, refusal->kernel))
            continue;
        char *error = error_name(refusal->code, refusal->flags & TRACE_REFUSED_BY_RUNTIME);
        json_array_append_new(refusals,
                              json_pack("{ss? ss so si sI}", "symbol",
                                        refusal->kernel ? refusal->kernel->symbol : NULL, "label",
                                        refusal_label(refusal), "error", json_take_text(error),
                                        "code", refusal->code, "count", NUMBER(refusal->count)));
    }
    return refusals;
}

void print_report_json(const struct census *census, const struct query *query, FILE *out)
{
    json_t *report = json_of_run(census);
    /* What a later --since or diff must know about how this report was made. */
    json_t *filter =
        query->options.filter ? json_take_text(text_valid(query->options.filter)) : json_null();
    json_object_update_new(report, json_pack("{so so ss? sb}", "filter", filter, "top",
                                             json_of_count(query->top ? query->top : COUNT_UNKNOWN),
                                             "since", census->since, "late_is_defined",
                                             census->late_is_defined));
    if (census->totals.kernels && !census->gpu.count && !census->since)
        json_array_append_new(
            json_object_get(report, "notes"),
            json_string("GPU time was not measured (--gpu-time), so gpu_ns is null."));
    add_kernels(report, census, query);
    json_object_set_new(report, "refused", json_of_refusals(census));

    json_t *compiles = json_array();
    vector_each(build, &census->builds)
        if ((*build)->compiler == TRACE_NVRTC && !(*build)->event.left_out)
            json_array_append_new(compiles, json_of_build(census, *build));
    json_object_set_new(report, "compiles", compiles);
    with_calls(report, census);
    if (query->options.by != BY_NOTHING) {
        json_object_set_new(report, "by", json_string(group_key_name(query->options.by)));
        add_groups_json(report, census, query);
    }
    if (query->options.by == BY_RANK)
        json_object_set_new(report, "ranks", json_of_ranks(census));
    json_print(with_run_times(report, census), out);
}
