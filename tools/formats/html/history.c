/* Writes the intervals of the page's chart, each with its top kernels. */
#include "census/tables/history_tables.h"
#include "formats/html/details.h"

enum {
    TOP_KERNELS = 3
};

static json_t *json_of_top_kernels(const struct interval *interval, const struct index *rows)
{
    json_t *list = json_array();
    for (size_t i = 0; i < interval->kernels.count && json_array_size(list) < TOP_KERNELS; i++) {
        const struct interval_kernel *each = &interval->kernels.items[i];
        uint64_t row = index_number(rows, digest_of_pointer(each->kernel));
        if (row)
            json_array_append_new(list, json_pack("{sI sI sI}", "kernel", NUMBER(row - 1),
                                                  "launches", NUMBER(each->launches), "gpu_ns",
                                                  NUMBER(each->gpu_ns)));
    }
    return list;
}

json_t *json_of_history(const struct census *census, const struct index *rows)
{
    /* A chart that lacks some of the processes would mislead. */
    vector_each(process, &census->processes)
        if (!(*process)->life.to_ns && !census->options.stretch.to_ns)
            return json_array();
    json_t *list = json_of_rows(&interval_table, POINTERS(census->intervals),
                                &(struct view){census, FORMAT_JSON, .top = 1});
    /* Kernels go by their rows, since their names may take kilobytes. */
    for (size_t i = 0; i < census->intervals.count; i++)
        json_object_set_new(json_array_get(list, i), "kernels",
                            json_of_top_kernels(census->intervals.items[i], rows));
    return list;
}
