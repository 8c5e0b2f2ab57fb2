/* Groups as a tree: flat keys are roots with no children. */
#include "census/internal.h"

struct group *group_child(struct census *census, group_list *list, struct group *parent,
                          const char *name)
{
    const void *key[] = {parent, text_pool_add(&census->texts, name)};
    uint64_t *position = position_of(census, list, key, sizeof key);
    if (!*position) {
        struct group *group = NEW(struct group);
        *group = (struct group){
            .parent = parent, .name = key[1], .depth = parent ? parent->depth + 1 : 0};
        *APPEND(list) = group;
        *position = list->count;
        if (parent)
            parent->children++;
    }
    return list->items[*position - 1];
}

void group_add(struct census *census, struct group *group, const struct sighting *sighting)
{
    add_to(&group->launches, sighting->launches);
    gpu_time_merge(&group->gpu, &sighting->gpu);
    enum work_class class = operation_class(sighting->operation);
    amounts_merge(&group->work[class], &sighting->amounts);
    if (sighting->launches) {
        const void *member[] = {group, sighting->variant->kernel};
        group->kernels += set_add(&census->seen, member, sizeof member);
    }
    for (; group; group = group->parent) {
        add_to(&group->total, sighting->launches);
        gpu_time_merge(&group->total_gpu, &sighting->gpu);
        add_to(&group->total_copies, class == WORK_COPIES ? sighting->amounts.count : 0);
        add_to(&group->total_waits, class == WORK_WAITS ? sighting->amounts.count : 0);
        add_to(&group->total_host_ns, sighting->amounts.host_ns);
    }
}

char *group_key(const struct group *group, enum group_key by)
{
    char separator = by == BY_STACK ? ';' : '/';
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

/* Each group before its children; among siblings the largest first, or by name. */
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
    enum kernel_order order = *(enum kernel_order *)wanted;
    if (order == BY_GPU_TIME && a->total_gpu.total_ns != b->total_gpu.total_ns)
        return a->total_gpu.total_ns < b->total_gpu.total_ns ? 1 : -1;
    if (order == BY_HOST_TIME && a->total_host_ns != b->total_host_ns)
        return a->total_host_ns < b->total_host_ns ? 1 : -1;
    if (order != BY_LABEL && order != BY_ORIGIN_THEN_LAUNCHES && a->total != b->total)
        return a->total < b->total ? 1 : -1;
    return strverscmp(a->name, b->name);
}

void groups_sort(group_list *list, enum kernel_order order)
{
    if (list->count)
        qsort_r(list->items, list->count, sizeof(struct group *), compare_groups, &order);
}
