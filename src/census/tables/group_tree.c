/* Adds up, sorts and names the groups of --by. */
#include "census/tables/group_tree.h"

#include "census/load/words.h"

enum {
    LEAST_ROOM = 192 << 20
};

static struct group *add_group(struct census *census, group_list *list, struct group *parent,
                               const char *name)
{
    struct group *group = NEW(struct group);
    *group = (struct group){.parent = parent,
                            .name = name,
                            .depth = parent ? parent->depth + 1 : 0,
                            .key_size = (parent ? parent->key_size : 0) + strlen(name) + 1};
    census->scratch->group_bytes += sizeof *group + group->key_size;
    if (parent)
        parent->children++;
    return *APPEND(list) = group;
}

struct group *group_child(struct census *census, group_list *list, struct group *parent,
                          const char *name)
{
    const void *key[] = {list, parent, name};
    struct group *group = index_pointer(&census->scratch->children, digest_of(key, sizeof key, 0));
    if (group)
        return group;
    /* Only a trace can expand into many groups. A saved report lists each of its own. */
    if (census->scratch->bytes_read &&
        census->scratch->group_bytes >
            LEAST_ROOM + expansion_allowed(census->scratch->bytes_read)) {
        census->scratch->groups_were_folded = true;
        key[1] = parent = NULL;
        key[2] = name = text_pool_add(&census->texts, FOLDED_NAME);
    }
    union index_value *slot = SLOT(&census->scratch->children, digest_of(key, sizeof key, 0));
    if (!slot->pointer)
        slot->pointer = add_group(census, list, parent, name);
    return slot->pointer;
}

static void add_to_totals(struct group *group, const struct activity *activity,
                          enum work_class class)
{
    for (; group; group = group->parent) {
        add_to(&group->total, activity->launches);
        gpu_time_merge(&group->total_gpu, &activity->gpu);
        add_to(&group->total_memcpys, class == WORK_MEMCPYS ? activity->amounts.count : 0);
        add_to(&group->total_syncs, class == WORK_SYNCS ? activity->amounts.count : 0);
        add_to(&group->total_host_ns, activity->amounts.host_ns);
    }
}

void group_add(struct census *census, struct group *group, const struct activity *activity)
{
    add_to(&group->launches, activity->launches);
    gpu_time_merge(&group->gpu, &activity->gpu);
    enum work_class class = operation_class(activity->operation);
    amounts_merge(&group->work[class], &activity->amounts);
    if (activity->launches && activity->variant->last_group != group) {
        activity->variant->last_group = group;
        /* A bit for each kernel: with an entry each, a thousand ranks would need millions. */
        size_t number = activity->variant->kernel->position;
        size_t word = number / 64;
        uint64_t *members = position_of(census, group, &word, sizeof word);
        group->kernels += !(*members >> number % 64 & 1);
        *members |= UINT64_C(1) << number % 64;
    }
    add_to_totals(group, activity, class);
}

char *group_path(const struct group *group, char separator)
{
    size_t size = 0;
    for (const struct group *each = group; each; each = each->parent)
        size += strlen(each->name) + 1;
    char *key = must(calloc(size + 1, 1));
    for (const struct group *each = group; each; each = each->parent) {
        size_t length = strlen(each->name);
        key[--size] = (char)(each == group ? '\0' : separator);
        size -= length;
        memcpy(key + size, each->name, length);
    }
    return key;
}

/* A group comes before its children. Siblings go by size, or by name. */
static int compare_groups(const void *left, const void *right, void *wanted)
{
    const struct group *a = *(struct group *const *)left;
    const struct group *b = *(struct group *const *)right;
    int shallower_first = (a->depth > b->depth) - (a->depth < b->depth);
    while (a->depth > b->depth)
        a = a->parent;
    while (b->depth > a->depth)
        b = b->parent;
    if (a == b)
        return shallower_first;
    while (a->parent != b->parent) {
        a = a->parent;
        b = b->parent;
    }
    enum sort_order order = *(enum sort_order *)wanted;
    if (order == ORDER_IDLE_TIME && a->total_gpu.idle_ns != b->total_gpu.idle_ns)
        return most_first(a->total_gpu.idle_ns, b->total_gpu.idle_ns);
    if ((order == ORDER_GPU_TIME || order == ORDER_IDLE_TIME) &&
        a->total_gpu.total_ns != b->total_gpu.total_ns)
        return a->total_gpu.total_ns < b->total_gpu.total_ns ? 1 : -1;
    if (order == ORDER_HOST_TIME && a->total_host_ns != b->total_host_ns)
        return a->total_host_ns < b->total_host_ns ? 1 : -1;
    if (order != ORDER_NAME && order != ORDER_ORIGIN && a->total != b->total)
        return a->total < b->total ? 1 : -1;
    return strverscmp(a->name, b->name);
}

void groups_sort(group_list *list, enum sort_order order)
{
    vector_sort_with(list, compare_groups, &order);
    const struct group *before = NULL;
    vector_each(each, list) {
        struct group *group = *each;
        while (before && before->depth > group->depth)
            before = before->parent;
        bool has_sibling = group->parent && before && before != group->parent;
        group->earlier_siblings = has_sibling ? before->earlier_siblings + 1 : 0;
        before = group;
    }
}

uint64_t group_host_ns(const struct group *group)
{
    uint64_t ns = 0;
    for (enum work_class class = 0; class < WORK_CLASSES; class ++)
        add_to(&ns, group->work[class].host_ns);
    return ns;
}

bool group_has_own(const struct group *group)
{
    bool any = group->launches || group->gpu.total_ns || group->gpu.count || group->gpu.idle_ns;
    for (enum work_class class = 0; class < WORK_CLASSES; class ++)
        any |= group->work[class].count > 0;
    return any;
}

void groups_recount(group_list *list)
{
    vector_each(each, list) {
        struct group *group = *each;
        group->total = group->total_memcpys = group->total_syncs = group->total_host_ns = 0;
        group->total_gpu = (struct gpu_time){0};
    }
    /* Going backwards frees a group's children before it asks whether any are left. */
    group_list kept = {0};
    for (size_t i = list->count; i-- > 0;) {
        struct group *group = list->items[i];
        add_to_totals(group, &(struct activity){.launches = group->launches, .gpu = group->gpu}, 0);
        for (enum work_class class = 0; class < WORK_CLASSES; class ++)
            add_to_totals(group, &(struct activity){.amounts = group->work[class]}, class);
        if (group_has_own(group) || group->instances || group->children) {
            *APPEND(&kept) = group;
            continue;
        }
        if (group->parent)
            group->parent->children--;
        free(group);
    }
    free((void *)list->items);
    *list = kept;
}
