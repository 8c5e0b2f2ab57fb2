/* kprof report --format json */
#include "calls.h"
#include "groups.h"
#include "json.h"
#include "ranks.h"
#include "times.h"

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
