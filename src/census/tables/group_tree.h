/* Groups are the rows of --by. They form a tree; for a flat key every group is a root. */
#pragma once

#include "census/load/reader.h"

#define FOLDED_NAME "other"

struct group {
    struct group *parent;
    const char *name, *domain;
    const char *alias; /* of a device: its UUID if `name` is its number, and the reverse */
    const char *function, *line; /* of a frame: the two parts of its name; or NULL */
    size_t depth, children, key_size;
    size_t earlier_siblings; /* after sorting; 0 for a root */
    uint64_t launches, kernels, instances, inferred;
    struct gpu_time gpu;
    struct amounts work[WORK_CLASSES];
    /* These include the groups beneath it. */
    uint64_t total, total_memcpys, total_syncs, total_host_ns;
    struct gpu_time total_gpu;
    bool is_placeholder; /* for what has no range, stack, call or phase */
    bool is_framework;   /* a frame of a runtime or framework */
};

/* Finds the group, or adds it to `list`. `name` must be from the census's `texts`. Once groups take
 * too much memory, each new one is the root "other". */
struct group *group_child(struct census *census, group_list *list, struct group *parent,
                          const char *name);
void group_add(struct census *census, struct group *group, const struct activity *activity);
/* Malloc'd: the names from its root down. */
char *group_path(const struct group *group, char separator);
/* The host time of its own operations. */
uint64_t group_host_ns(const struct group *group);
/* Whether anything happened in the group itself, and not only beneath it. */
bool group_has_own(const struct group *group);

/* Puts each group before its children. */
void groups_sort(group_list *list, enum sort_order order);
/* After counts have shrunk: adds up the totals again, and frees the groups that are now empty. */
void groups_recount(group_list *list);
