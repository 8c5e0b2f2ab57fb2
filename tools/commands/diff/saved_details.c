/* The counts of a saved report that only --since needs. */
#include "commands/diff/saved.h"

struct amounts saved_amounts(const struct json_file *file, const json_t *object)
{
    if (!object)
        return (struct amounts){0};
    return (struct amounts){json_file_count(file, object, "count", REQUIRED),
                            json_file_count(file, object, "bytes", OPTIONAL),
                            json_file_count(file, object, "host_ns", REQUIRED)};
}

static void read_extent(uint32_t extent[3], const struct json_file *file, const json_t *shape,
                        const char *key)
{
    const json_t *list = json_file_value(file, shape, key, JSON_ARRAY, OPTIONAL);
    for (size_t i = 0; list && i < 3; i++)
        extent[i] = (uint32_t)json_file_as_count(file, json_array_get(list, i), key);
}

static struct kernel *kernel_of(struct census *census, const struct json_file *file,
                                const json_t *row, enum need need)
{
    const char *symbol = json_file_text(file, row, "symbol", need);
    return symbol ? saved_kernel(census, symbol) : NULL;
}

static void read_kernels(struct census *census, const struct json_file *file)
{
    json_file_each(row, file, file->root, "kernels", REQUIRED) {
        struct kernel *kernel = kernel_of(census, file, row, REQUIRED);
        kernel->from_graphs = json_file_count(file, row, "from_graphs", REQUIRED);
        json_file_each(shape, file, row, "shapes", REQUIRED) {
            struct shape_count *count = APPEND(&kernel->shapes);
            read_extent(count->shape.grid, file, shape, "grid");
            read_extent(count->shape.block, file, shape, "block");
            count->shape.shared_bytes =
                (uint32_t)json_file_count(file, shape, "shared_bytes", OPTIONAL);
            count->launches = json_file_count(file, shape, "launches", REQUIRED);
        }
    }
    json_file_each(row, file, file->root, "captured", REQUIRED)
        kernel_of(census, file, row, REQUIRED)->captured =
            json_file_count(file, row, "count", REQUIRED);
}

/* The flags show only in the words that they lead to. */
static void read_refusals(struct census *census, const struct json_file *file)
{
    json_file_each(row, file, file->root, "refused", REQUIRED) {
        struct refusal refusal = {.kernel = kernel_of(census, file, row, OPTIONAL),
                                  .code =
                                      (int)(uint32_t)json_file_count(file, row, "code", REQUIRED),
                                  .count = json_file_count(file, row, "count", REQUIRED)};
        if (strcmp(json_file_text(file, row, "label", REQUIRED), refusal_label(&refusal)) != 0)
            refusal.flags |= TRACE_REFUSED_GRAPH;
        char *of_driver = error_name(refusal.code, false);
        if (strcmp(json_file_text(file, row, "error", REQUIRED), of_driver) != 0)
            refusal.flags |= TRACE_REFUSED_BY_RUNTIME;
        free(of_driver);
        *APPEND(&census->refusals) = refusal;
    }
}

static void read_operations(struct census *census, const struct json_file *file)
{
    json_file_each(row, file, file->root, "operations", REQUIRED) {
        const char *name = json_file_text(file, row, "kind", REQUIRED);
        const char *detail = json_file_text(file, row, "detail", REQUIRED);
        for (enum trace_operation_kind kind = 0; kind < TRACE_OPERATION_KINDS; kind++)
            if (!strcmp(name, operation_name(kind)) && !strcmp(detail, operation_detail(kind)))
                census->operations[kind] = saved_amounts(file, row);
    }
}

static struct call_counts call_counts_of(struct census *census, const struct json_file *file,
                                         const json_t *object)
{
    struct call_counts counts = {.count = json_file_count(file, object, "count", REQUIRED),
                                 .failed = json_file_count(file, object, "failed", REQUIRED),
                                 .host_ns = json_file_count(file, object, "host_ns", REQUIRED),
                                 .launches = json_file_count(file, object, "launches", REQUIRED)};
    json_t *failures = json_file_value(file, object, "failures", JSON_OBJECT, REQUIRED);
    const char *status;
    const json_t *count;
    json_object_foreach(failures, status, count) * APPEND(&counts.failures) = (struct call_failure){
        text_pool_add(&census->texts, status), json_file_as_count(file, count, "failures")};
    return counts;
}

static void read_calls(struct census *census, const struct json_file *file)
{
    json_file_each(row, file, file->root, "calls", REQUIRED) {
        struct library_call *call = APPEND(&census->calls);
        call->name = text_pool_add(&census->texts, json_file_text(file, row, "name", REQUIRED));
        call->library =
            text_pool_add(&census->texts, json_file_text(file, row, "library", REQUIRED));
        call->own = call_counts_of(census, file, row);
        call->nested = call_counts_of(census, file,
                                      json_file_value(file, row, "nested", JSON_OBJECT, REQUIRED));
    }
}

void saved_read_details(struct census *census, const struct json_file *file)
{
    read_kernels(census, file);
    read_refusals(census, file);
    read_operations(census, file);
    read_calls(census, file);
    if (census->options.by != BY_RANGE)
        return;
    json_file_each(row, file, file->root, "marks", REQUIRED)
        add_to(
            &group_child(census, &census->marks, NULL, json_file_text(file, row, "key", REQUIRED))
                 ->instances,
            json_file_count(file, row, "count", REQUIRED));
}
