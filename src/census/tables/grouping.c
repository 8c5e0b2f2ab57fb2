/* Adds each activity of a trace to its group of --by, and to its fact. */
#include "census/tables/grouping.h"

enum {
    /* These count for more than their time, since an activity may add to what is kept in memory. */
    CONTEXT_STEPS = 128,
    FACT_STEPS = 512
};

/* Remembers the groups that were found in one trace. */
struct grouper {
    struct listener listener;
    struct index groups;
    struct last_group {
        uint64_t cause;
        struct group *group;
    } last[2 * DIMENSION_COUNT]; /* for --by, and for facts */
};

static uint64_t cause_of(const struct activity *activity, enum decided_by decided_by)
{
    const struct trace_cell *cell = activity->cell;
    const uint64_t causes[] = {[THE_CONFIG] = activity->config,
                               [THE_STREAM] = cell->stream,
                               [THE_THREAD] = cell->thread,
                               [THE_CONTEXT] = (uint64_t)cell->context << 32 | activity->capture};
    return causes[decided_by];
}

/* Returns NULL if the dimension does not apply to the activity, or is known only at the end. */
static struct group *group_of(const struct dimension *dimension, struct placement *at)
{
    if (!dimension->group_of || (!at->activity->variant && dimension->traits & ONLY_KERNELS))
        return NULL;
    if (dimension->decided_by == THE_CONTEXT_AND_KERNEL)
        return dimension->group_of(at);
    struct grouper *grouper = (struct grouper *)at->reader->listener;
    const uint64_t key[] = {cause_of(at->activity, dimension->decided_by),
                            2 * (dimension - dimensions) +
                                (at->list == &at->reader->census->groups)};
    struct last_group *last = &grouper->last[key[1]];
    if (last->group && last->cause == key[0])
        return last->group;
    union index_value *slot = SLOT(&grouper->groups, digest_of(key, sizeof key, 0));
    if (!slot->pointer)
        slot->pointer = dimension->group_of(at);
    *last = (struct last_group){key[0], slot->pointer};
    return last->group;
}

static void add_fact(struct reader *reader, const struct activity *activity)
{
    struct census *census = reader->census;
    bool pooled = census->options.pool_facts;
    struct fact key = {.process = pooled ? NULL : reader->process,
                       .kernel = activity->variant ? activity->variant->kernel : NULL,
                       .operation = activity->operation};
    struct placement at = {reader, &census->fact_keys, .activity = activity};
    for (enum dimension_id id = 0; id < DIMENSION_COUNT; id++)
        if (!pooled || dimensions[id].traits & IN_POOLED_FACTS)
            key.keys[id] = group_of(&dimensions[id], &at);
    uint64_t *position = position_of(census, &census->facts, &key, offsetof(struct fact, launches));
    if (!*position) {
        *APPEND(&census->facts) = memcpy(NEW(struct fact), &key, sizeof key);
        *position = census->facts.count;
    }
    struct fact *fact = census->facts.items[*position - 1];
    add_to(&fact->launches, activity->launches);
    add_to(&fact->from_graphs, activity->from_graph ? activity->launches : 0);
    gpu_time_merge(&fact->gpu, &activity->gpu);
    amounts_merge(&fact->amounts, &activity->amounts);
}

static void on_activity(struct reader *reader, const struct activity *activity)
{
    struct census *census = reader->census;
    if (!census_shows(census, activity->variant ? activity->variant->kernel : NULL))
        return;
    if (census->options.keep_facts)
        add_fact(reader, activity);
    struct placement at = {reader, &census->groups, .activity = activity};
    struct group *group = census->options.by ? group_of(census->options.by, &at) : NULL;
    if (group) {

        group_add(census, group, activity);
        add_to(&group->inferred, at.is_inferred ? activity->launches : 0);
    }
}

static void on_instances(struct reader *reader, const struct trace_cell *cell)
{
    struct group *group = group_of_instances(reader, cell);
    if (group)
        add_to(&group->instances, cell->count);
}

struct trace_error grouping_add_trace(struct census *census, const char *path)
{
    const struct census_options *options = &census->options;
    bool expands_contexts = options->keep_facts || options->phase || options->range ||
                            (options->by && options->by->decided_by >= THE_CONTEXT);
    uint64_t steps = options->keep_facts ? FACT_STEPS
                     : expands_contexts  ? CONTEXT_STEPS
                                         : LOOKUP_STEPS;
    struct grouper grouper = {
        .listener = {on_activity, on_instances, steps,
                     options->keep_facts || grouping_has(census, NEEDS_STACKS), expands_contexts}};
    struct trace_error error = census_add_trace(census, path, &grouper.listener);
    index_free(&grouper.groups);
    return error;
}

static void note_stacks(struct census *census)
{
    const group_list *groups = &census->groups;
    bool has_no_frames = groups->count == 1 && groups->items[0]->is_placeholder &&
                         !(census->missing.gaps & TRACE_GAP_UNKNOWN_PYTHON);
    vector_each(process, &census->processes) {
        if (!(*process)->record.stacks && (*process)->was_sampled)
            census_note(census,
                        "Only the samples have Python stacks, so launches, syncs and memcpys are "
                        "under \"(no stack)\". Run with --stacks python to count them by line.");
        else if (!(*process)->record.stacks && (*process)->record.gpu_time)
            census_note(census, "Only idle gaps after a pause on the CPU have Python stacks. Run "
                                "with --stacks python to count everything by line.");
        else if (!(*process)->record.stacks)
            census_note(census, "Stacks were not recorded: run with --stacks python or --stacks "
                                "native (KPROF_STACKS).");
        else if (has_no_frames && (*process)->record.stacks == TRACE_STACKS_PYTHON)
            census_note(census, "No Python code was behind these launches: try --stacks native.");
    }
    vector_each(group, groups)
        if ((*group)->inferred)
            census_note(census, "Launches from autograd threads are inferred: they go to the "
                                "Python call that waited for them.");
}

void grouping_finish(struct census *census)
{
    const struct dimension *by = census->options.by;
    vector_each(each, &census->variants) {
        struct variant *variant = *each;
        if (!by || !by->key_of_variant ||
            !(variant->launches || variant->gpu.count || variant->gpu.idle_ns) ||
            variant->kernel->is_hidden)
            continue;
        const char *key = text_pool_add(&census->texts, by->key_of_variant(variant));
        group_add(census, group_child(census, &census->groups, NULL, key),
                  &(struct activity){variant, .launches = variant->launches, .gpu = variant->gpu});
    }
    if (grouping_has(census, NEEDS_STACKS))
        note_stacks(census);
    if (by == DIMENSION(CALL) && !census->call_libraries.count)
        census_note(census, "Library calls were not recorded: run with --calls all, or name the "
                            "libraries (KPROF_CALLS).");
    if (by == DIMENSION(OP) && !census->has_frameworks)
        census_note(census,
                    "Operators were not recorded: run with --frameworks (KPROF_FRAMEWORKS).");
    else if (by == DIMENSION(OP) && census->groups.count == 1 &&
             census->groups.items[0]->is_placeholder)
        census_note(census, "No launch was seen inside an operator of PyTorch or JAX.%s",
                    census->has_framework_hooks
                        ? ""
                        : " The hooks of --frameworks do not start under python -I, -E or -S.");
    if (census->scratch->groups_were_folded)
        census_note(census, "There are too many groups to keep apart. The rest are folded into "
                            "\"other\"; no launch is lost.");
}
