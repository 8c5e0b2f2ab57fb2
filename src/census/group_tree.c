/* Groups as a tree: flat keys are roots with no children. */
#include "census/internal.h"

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
    census->group_bytes += sizeof *group + group->key_size;
    if (parent)
        parent->children++;
    return *APPEND(list) = group;
}

struct group *group_pooled_child(struct census *census, group_list *list, struct group *parent,
                                 const char *name)
{
    const void *key[] = {list, parent, name};
    struct group *group = index_pointer(&census->children, digest_of(key, sizeof key, 0));
    if (group)
        return group;
    /* Only traces multiply out: a saved report lists each of its groups. */
    if (census->bytes_read &&
        census->group_bytes > LEAST_ROOM + expansion_allowed(census->bytes_read)) {
        census->groups_were_folded = true;
        key[1] = parent = NULL;
        key[2] = name = text_pool_add(&census->texts, "other");
    }
    union index_value *slot = SLOT(&census->children, digest_of(key, sizeof key, 0));
    if (!slot->pointer)
        slot->pointer = add_group(census, list, parent, name);
    return slot->pointer;
}

struct group *group_child(struct census *census, group_list *list, struct group *parent,
                          const char *name)
{
    return group_pooled_child(census, list, parent, text_pool_add(&census->texts, name));
}

void group_add(struct census *census, struct group *group, const struct sighting *sighting)
{
    add_to(&group->launches, sighting->launches);
    gpu_time_merge(&group->gpu, &sighting->gpu);
    enum work_class class = operation_class(sighting->operation);
    amounts_merge(&group->work[class], &sighting->amounts);
    if (sighting->launches && sighting->variant->last_group != group) {
        sighting->variant->last_group = group;
        /* One word for 64 kernels: with a word each, a thousand ranks would need millions. */
        size_t number = sighting->variant->kernel->number;
        size_t word = number / 64;
        uint64_t *members = position_of(census, group, &word, sizeof word);
        group->kernels += !(*members >> number % 64 & 1);
        *members |= UINT64_C(1) << number % 64;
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
