/* Turns a census into what happened since an earlier report of the same run, for --since. */
#include "census/tables/subtract.h"

#include "census/tables/census.h"
#include "census/tables/group_tree.h"
#include "census/tables/report_table.h"

/* Leaves out up to `count` of the event's first calls, which took `ns`. Returns how many. */
static uint64_t leave_out_calls(struct event *event, uint64_t count, uint64_t ns)
{
    event->left_out = count >= event_count(event);
    if (event->left_out)
        return event_count(event);
    uint64_t total_ns = event_total_ns(event);
    total_ns -= ns < total_ns ? ns : total_ns;
    event->repeats -= count;
    event->ns = total_ns / event_count(event);
    event->repeats_ns = total_ns - event->ns;
    return count;
}

/* A report gives only the number of its links. */
static void leave_out_first_links(struct census *census, uint64_t count)
{
    vector_each(build, &census->builds) {
        struct event *event = &(*build)->event;
        if (count && is_link(*build) && !event->left_out)
            count -=
                leave_out_calls(event, count, event_total_ns(event) / event_count(event) * count);
    }
}

/* A compile that the earlier report lists may have been repeated since. */
static void keep_new_repeats(struct census *census, const struct census *earlier)
{
    struct index listed = {0};
    vector_each(build, &earlier->builds)
        SLOT(&listed, digest_of_number((*build)->event.ns))->pointer = &(*build)->event;
    vector_each(build, &census->builds) {
        struct event *event = &(*build)->event;
        const struct event *before = index_pointer(&listed, digest_of_number(event->ns));
        if (before && event->repeats && !is_link(*build))
            leave_out_calls(event, event_count(before), event_total_ns(before));
    }
    index_free(&listed);
}

static void drop_what_does_not_subtract(struct census *census)
{
    if (census->gpu.count)
        census_note(census,
                    "GPU times are left out, since they cannot be subtracted. --last has them.");
    if (census->ranks.count)
        census_note(census, "How the ranks differ is left out: a saved report does not hold each "
                            "rank's kernels.");
    vector_each(rank, &census->ranks) {
        free((void *)(*rank)->machines.items);
        free((void *)(*rank)->devices.items);
        free(*rank);
    }
    census->ranks.count = 0;
    census->memory = MEMORY_UNKNOWN;
    census->gpu = (struct gpu_time){0};
    census->missing.cupti_extra = census->missing.cupti_missing = census->missing.unfinished = 0;
    census->sync_sites.count = census->idle_sites.count = 0;
    census->time =
        (struct wall_time){COUNT_UNKNOWN, COUNT_UNKNOWN, COUNT_UNKNOWN, COUNT_UNKNOWN, 0};
    vector_each(group, &census->groups)
        (*group)->gpu = (struct gpu_time){0};
    vector_each(each, &census->kernels) {
        struct kernel *kernel = *each;
        kernel->gpu = (struct gpu_time){0};
        kernel->by_config = kernel->by_time = (struct symptoms){0};
        kernel->by_rank.count = 0;
    }
}

size_t processes_in_common(const struct census *a, const struct census *b)
{
    struct index ids = {0};
    size_t common = 0;
    vector_each(process, &b->processes)
        if (*(*process)->id)
            SLOT(&ids, digest_of_text((*process)->id));
    vector_each(process, &a->processes)
        common += index_find(&ids, digest_of_text((*process)->id)) != NULL;
    index_free(&ids);
    return common;
}

static void note_difference(struct census *census, const struct census *earlier)
{
    census_note(census,
                "These are the counts since %s, which had %s. Findings on launches and syncs are "
                "left out, as is a number of kernels or variants that cannot be subtracted. "
                "Other notes are on the whole run.",
                census->since, COUNTED(earlier->totals.launches, "launch", "launches"));
    size_t joined = census->processes.count - processes_in_common(census, earlier);
    if (joined)
        census_note(census, "%zu %s not in %s, so nothing of %s is subtracted.", joined,
                    plural(joined, "process is", "processes are"), census->since,
                    plural(joined, "it", "them"));
    if (!earlier->exact) {
        census->exact = false;
        census_note(census, "%s is not exact, so the difference may be too high or too low.",
                    census->since);
    }
}

const char *census_subtract(struct census *census, const struct census *earlier,
                            const struct snapshot *snapshot, const char *path)
{
    struct view view = {.census = census, .format = FORMAT_JSON};
    struct snapshot now = snapshot_take(&report_table, census, &view);
    snapshot_subtract(&now, snapshot);
    const char *shrunk = snapshot_shrunk(&now, snapshot);
    snapshot_write_back(&now, &report_table, census, &view);
    snapshot_free(&now);

    census->since = text_pool_add(&census->texts, path);
    keep_new_repeats(census, earlier);
    leave_out_first_links(census, earlier->totals.links);
    note_difference(census, earlier);
    drop_what_does_not_subtract(census);
    groups_recount(&census->groups);
    census_sort(census);
    return shrunk;
}
