#include "json.h"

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
    PUT(runs);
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
