/* Makes a census from trace files, and sorts its rows. */
#include "census/tables/census.h"

#include "census/load/places.h"
#include "census/load/resources.h"
#include "census/load/words.h"
#include "census/tables/grouping.h"

static void start(struct census *census, const struct census_options *options,
                  const path_list *traces)
{
    census_init(census, options);
    census->several_traces = traces->count > 1;
    census->scratch->paths = traces->items;
    census->scratch->path_count = traces->count;
    census->options.keep_ranks |= options->by == DIMENSION(RANK) || options->keep_facts;
}

bool census_read(struct census *census, const struct census_options *options,
                 const path_list *traces)
{
    /* A trace that hits a limit half way has spoiled the census. We go on to find any other such
     * traces, and then read all again without them. */
    const char **past_limit = must(calloc(traces->count + 1, sizeof *past_limit));
    bool is_spoiled = false;
    bool are_readable = true;
    for (bool is_done = false; !is_done; is_done = !is_spoiled) {
        if (is_spoiled)
            census_free(census);
        start(census, options, traces);
        is_spoiled = false;
        for (size_t i = 0; i < traces->count; i++) {
            struct trace_error error = {.message = past_limit[i]};
            if (!error.message)
                error = grouping_add_trace(census, traces->items[i]);
            if (error.is_partly_added) {
                past_limit[i] = error.message;
                is_spoiled = true;
                places_free(census);
                census_free(census);
                start(census, options, traces);
            } else if (error.message) {
                are_readable = census->exact = false;
                census_note(census, "%s: %s", traces->items[i], error.message);
            }
        }
        places_free(census);
    }
    free((void *)past_limit);
    return are_readable;
}

static void note_unmeasured_order(struct census *census)
{
    enum sort_order order = census->options.order;
    bool lacks_idle =
        order == ORDER_IDLE_TIME && !census->gpu.idle_ns && census->time.busy_ns == COUNT_UNKNOWN;
    if (lacks_idle || (order == ORDER_GPU_TIME && !census->gpu.count))
        census_note(census, "No %s time was measured, so the rows are sorted by %s.%s",
                    lacks_idle ? "idle" : "GPU", census->gpu.count ? "GPU time" : "launches",
                    census_tried_timing(census) ? "" : " Run with --sample to measure it.");
}

void census_finish(struct census *census)
{
    if (census->options.order == ORDER_DEFAULT)
        census->options.order = census->gpu.count ? ORDER_GPU_TIME : ORDER_LAUNCHES;
    census_identify_kernels(census);
    grouping_finish(census);
    census_sort(census);
    census_add_notes(census);
    note_unmeasured_order(census);
}

static int compare_configs(const void *left, const void *right)
{
    const struct config_count *a = left;
    const struct config_count *b = right;
    int order = most_first(a->launches, b->launches);
    return order ? order : memcmp(&a->config, &b->config, sizeof a->config);
}

static int compare_kernels(const void *left, const void *right, void *wanted)
{
    const struct kernel *a = *(struct kernel *const *)left;
    const struct kernel *b = *(struct kernel *const *)right;
    enum sort_order by = *(enum sort_order *)wanted;
    int order = by == ORDER_ORIGIN ? strcmp(a->origin, b->origin) : 0;
    if (by == ORDER_IDLE_TIME)
        order = most_first(a->gpu.idle_ns, b->gpu.idle_ns);
    if (!order && (by == ORDER_GPU_TIME || by == ORDER_IDLE_TIME))
        order = most_first(a->gpu.total_ns, b->gpu.total_ns);
    if (!order && by != ORDER_NAME)
        order = most_first(a->launches, b->launches);
    return order ? order : strcmp(a->label, b->label);
}

static int compare_failed_launches(const void *left, const void *right)
{
    const struct failed_launch *a = left;
    const struct failed_launch *b = right;
    int order = most_first(a->count, b->count);
    if (!order)
        order = strcmp(a->kernel ? a->kernel->label : "", b->kernel ? b->kernel->label : "");
    return order ? order : (a->code > b->code) - (a->code < b->code);
}

static int compare_calls(const void *left, const void *right, void *wanted)
{
    const struct library_call *a = left;
    const struct library_call *b = right;
    enum sort_order by = *(enum sort_order *)wanted;
    int order = by == ORDER_HOST_TIME ? most_first(a->own.host_ns, b->own.host_ns) : 0;
    if (!order && by != ORDER_NAME)
        order = most_first(a->own.launches, b->own.launches);
    if (!order && by != ORDER_NAME)
        order = most_first(a->own.count, b->own.count);
    return order ? order : strcmp(a->name, b->name);
}

void census_set_resources(struct census *census)
{
    vector_each(each, &census->kernels) {
        struct kernel *kernel = *each;
        vector_sort(&kernel->configs, compare_configs);
        while (kernel->configs.count && !kernel->configs.items[kernel->configs.count - 1].launches)
            kernel->configs.count--;
        kernel_set_resources(kernel);
    }
}

void census_sort(struct census *census)
{
    enum sort_order *order = &census->options.order;
    vector_sort_with(&census->kernels, compare_kernels, order);
    census->totals.kernels = 0;
    for (size_t i = 0; i < census->kernels.count; i++) {
        struct kernel *kernel = census->kernels.items[i];
        kernel->position = i;
        census->totals.kernels += kernel->launches > 0;
    }
    census_set_resources(census);
    memset(census->work, 0, sizeof census->work);
    for (enum trace_operation_kind kind = 0; kind < TRACE_OPERATION_KINDS; kind++)
        amounts_merge(&census->work[operation_class(kind)], &census->operations[kind].amounts);
    vector_sort(&census->failed_launches, compare_failed_launches);
    census->totals.call_ns = 0;
    vector_each(call, &census->calls)
        add_to(&census->totals.call_ns, call->own.host_ns);
    vector_sort_with(&census->calls, compare_calls, order);
    groups_sort(&census->groups, *order);
    groups_sort(&census->marks, ORDER_NAME);
}
