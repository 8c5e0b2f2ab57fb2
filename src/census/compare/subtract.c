#include "census/compare/subtract.h"

#include "census/internal.h"

#include <inttypes.h>

/* Every counter of the earlier census is put down under a key, and the later one pays it back. */
struct account {
    struct index owed;
    enum {
        LEND,
        PAY,
        AUDIT
    } step;
    const char *unpaid;
};

/* A time has no `name`: it is rounded anew at each reading, so a rest of it means nothing. */
static void enter(struct account *account, struct digest key, uint64_t *counter, const char *name)
{
    if (!*counter)
        return;
    uint64_t *owed = &SLOT(&account->owed, key)->number;
    if (account->step == LEND) {
        add_to(owed, *counter);
    } else if (account->step == PAY) {
        uint64_t paid = *owed < *counter ? *owed : *counter;
        *owed -= paid;
        *counter -= paid;
    } else if (*owed && !account->unpaid) {
        account->unpaid = name;
    }
}

static struct digest key_in(struct digest owner, const char *part)
{
    return digest_of(part, strlen(part), owner.low ^ owner.high);
}

static struct digest key_of(const char *list, const char *row)
{
    return key_in(digest_of_text(list), row);
}

static void enter_amounts(struct account *account, struct digest key, struct amounts *amounts,
                          const char *name)
{
    enter(account, key_in(key, "count"), &amounts->count, name);
    enter(account, key_in(key, "bytes"), &amounts->bytes, name);
    enter(account, key_in(key, "time"), &amounts->host_ns, NULL);
    if (!amounts->count)
        *amounts = (struct amounts){0};
}

static void enter_kernel(struct account *account, struct kernel *kernel)
{
    struct digest key = key_of("kernels", kernel->symbol);
    uint64_t before = kernel->launches;
    enter(account, key, &kernel->launches, kernel->symbol);
    enter(account, key_in(key, "from graphs"), &kernel->from_graphs, kernel->symbol);
    enter(account, key_in(key, "captured"), &kernel->captured, kernel->symbol);
    if (kernel->launches != before && kernel->variants > 1)
        kernel->variants = COUNT_UNKNOWN;

    size_t kept = 0;
    vector_each(shape, &kernel->shapes) {
        char *text = shape_text(&shape->shape);
        enter(account, key_in(key, text), &shape->launches, kernel->symbol);
        free(text);
        if (shape->launches)
            kernel->shapes.items[kept++] = *shape;
    }
    kernel->shapes.count = kept;
}

static void enter_group(struct account *account, const char *list, struct group *group,
                        enum group_key by)
{
    char *text = group_key(group, by);
    struct digest key = key_of(list, text);
    free(text);
    uint64_t before = group->launches;
    enter(account, key, &group->launches, group->name);
    /* A report lists an inner call only once it has launched, so its earlier count is not known. */
    if (by == BY_CALL && group->parent && !index_find(&account->owed, key_in(key, "instances")))
        group->instances = 0;
    enter(account, key_in(key, "instances"), &group->instances, group->name);
    enter(account, key_in(key, "inferred"), &group->inferred, group->name);
    for (enum work_class class = 0; class < WORK_CLASSES; class ++)
        enter_amounts(account, key_in(key, work_class_name(class)), &group->work[class],
                      group->name);
    if (!group->launches)
        group->kernels = 0;
    else if (group->launches != before && group->kernels > 1)
        group->kernels = COUNT_UNKNOWN;
}

static void enter_call_counts(struct account *account, struct digest key,
                              struct call_counts *counts, const char *name)
{
    enter(account, key, &counts->count, name);
    enter(account, key_in(key, "failed"), &counts->failed, name);
    enter(account, key_in(key, "launches"), &counts->launches, name);
    enter(account, key_in(key, "time"), &counts->host_ns, NULL);
    if (!counts->count)
        counts->host_ns = 0;
    size_t kept = 0;
    vector_each(failure, &counts->failures) {
        enter(account, key_in(key_in(key, "failures"), failure->status), &failure->count, name);
        if (failure->count)
            counts->failures.items[kept++] = *failure;
    }
    counts->failures.count = kept;
}

static void enter_calls(struct account *account, struct census *census)
{
    size_t kept = 0;
    vector_each(call, &census->calls) {
        struct digest key = key_in(key_of("calls", call->library), call->name);
        enter_call_counts(account, key, &call->own, call->name);
        enter_call_counts(account, key_in(key, "nested"), &call->nested, call->name);
        if (call->own.count || call->own.launches || call->nested.count || call->nested.launches) {
            census->calls.items[kept++] = *call;
        } else {
            free(call->own.failures.items);
            free(call->nested.failures.items);
        }
    }
    census->calls.count = kept;
}

static void enter_refusals(struct account *account, struct census *census)
{
    size_t kept = 0;
    vector_each(refusal, &census->refusals) {
        const char *name = refusal->kernel ? refusal->kernel->symbol : refusal_label(refusal);
        char *error = error_name(refusal->code, refusal->flags & TRACE_REFUSED_BY_RUNTIME);
        enter(account, key_in(key_of("refusals", name), error), &refusal->count, name);
        free(error);
        if (refusal->count)
            census->refusals.items[kept++] = *refusal;
    }
    census->refusals.count = kept;
}

/* A compile is known by its duration: its start moves when an older process joins the run. */
static void enter_compile(struct account *account, struct build *build)
{
    uint64_t count = !build->event.left_out;
    enter(account, digest_of(&build->event.ns, sizeof build->event.ns, 0), &count, "compiles");
    build->event.left_out = !count;
}

static void enter_census(struct account *account, struct census *census)
{
#define X(field) enter(account, key_of("totals", #field), &census->totals.field, #field);
    GROWING_TOTALS(X)
#undef X
    vector_each(process, &census->processes)
        enter(account, key_of("processes", (*process)->id), &(*process)->launches, "launches");
    vector_each(kernel, &census->kernels)
        enter_kernel(account, *kernel);
    vector_each(group, &census->groups)
        enter_group(account, "groups", *group, census->options.by);
    vector_each(mark, &census->marks)
        enter_group(account, "marks", *mark, BY_RANGE);
    for (enum trace_operation_kind kind = 0; kind < TRACE_OPERATION_KINDS; kind++)
        enter_amounts(account, key_of(operation_name(kind), operation_detail(kind)),
                      &census->operations[kind], operation_name(kind));
    vector_each(build, &census->builds)
        if ((*build)->compiler == TRACE_NVRTC)
            enter_compile(account, *build);
    enter_calls(account, census);
    enter_refusals(account, census);
}

/* A report gives only the number of its links. */
static void leave_out_first_links(struct census *census, uint64_t count)
{
    vector_each(build, &census->builds) {
        if (count && (*build)->compiler != TRACE_NVRTC && !(*build)->event.left_out) {
            (*build)->event.left_out = true;
            count--;
        }
    }
}

/* Sums the tree again, from the leaves up, and drops the groups with nothing left in them. */
static void rebuild_groups(struct census *census)
{
    group_list *groups = &census->groups;
    vector_each(each, groups) {
        struct group *group = *each;
        group->total = group->total_copies = group->total_waits = group->total_host_ns = 0;
        group->gpu = group->total_gpu = (struct gpu_time){0};
    }
    group_list kept = {0};
    for (size_t i = groups->count; i-- > 0;) {
        struct group *group = groups->items[i];
        struct amounts work = {0};
        for (enum work_class class = 0; class < WORK_CLASSES; class ++)
            amounts_merge(&work, &group->work[class]);
        for (struct group *above = group; above; above = above->parent) {
            add_to(&above->total, group->launches);
            add_to(&above->total_copies, group->work[WORK_COPIES].count);
            add_to(&above->total_waits, group->work[WORK_WAITS].count);
            add_to(&above->total_host_ns, work.host_ns);
        }
        if (group->launches || group->instances || group->children || work.count) {
            *APPEND(&kept) = group;
            continue;
        }
        if (group->parent)
            group->parent->children--;
        free(group);
    }
    free(groups->items);
    *groups = kept;
    groups_sort(groups, census->options.order);
}

static void drop_what_does_not_subtract(struct census *census)
{
    if (census->gpu.count)
        census_note(census, "GPU times are left out: CUPTI delivers them late, so their difference "
                            "would be that of other launches.");
    if (census->ranks.count)
        census_note(census, "How the ranks differ is left out: a saved report does not hold each "
                            "rank's kernels.");
    vector_each(rank, &census->ranks) {
        free((void *)(*rank)->hosts.items);
        free((void *)(*rank)->devices.items);
        free(*rank);
    }
    census->ranks.count = 0;
    census->gpu = (struct gpu_time){0};
    census->cupti_extra = census->cupti_missing = census->unfinished = 0;
    census->wait_sites.count = 0;
    vector_each(each, &census->kernels) {
        struct kernel *kernel = *each;
        kernel->gpu = (struct gpu_time){0};
        kernel->by_shape = kernel->by_time = (struct symptoms){0};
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
                "These are the counts since %s, which had %" PRIu64 " %s. Findings on launches and "
                "waits are left out, as is a number of kernels or variants that cannot be "
                "subtracted. Other notes are on the whole run.",
                census->since, earlier->totals.launches,
                plural(earlier->totals.launches, "launch", "launches"));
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

const char *census_subtract(struct census *census, struct census *earlier, const char *path)
{
    struct account account = {.step = LEND};
    enter_census(&account, earlier);
    account.step = PAY;
    enter_census(&account, census);
    account.step = AUDIT;
    enter_census(&account, earlier);
    index_free(&account.owed);

    census->since = text_pool_add(&census->texts, path);
    census->totals.kernels = 0;
    vector_each(kernel, &census->kernels)
        census->totals.kernels += (*kernel)->launches > 0;
    leave_out_first_links(census, earlier->totals.links);
    note_difference(census, earlier);
    drop_what_does_not_subtract(census);
    rebuild_groups(census);
    census_sort(census);
    calls_finish(census);
    return account.unpaid;
}
