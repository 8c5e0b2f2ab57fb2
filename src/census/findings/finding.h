/* Declares the function of each finding, and what the findings on launches share. */
#pragma once

#include "census/load/model.h"

/* X(name): each is a file that appends what it finds. They are reported in this order. */
#define FINDINGS(X) X(sync_every_step) X(tiny_launches) X(small_grids) X(wasted_compiles)

#define X(name) void find_##name(const struct census *census, finding_list *findings);
FINDINGS(X)
#undef X

enum {
    MANY_LAUNCHES = 1000
};

/* One symptom, added up over all kernels. */
struct symptom_total {
    uint64_t count, gpu_ns;
    const struct kernel *worst; /* the kernel that has the most of it */
    const struct symptom *of_worst;
};

/* `offset` is that of the symptom in struct symptoms. GPU times decide it if there are any. */
struct symptom_total symptom_total(const struct census *census, size_t offset, bool worst_by_time);
/* Malloc'd: the worst kernel, and where it was launched most. */
char *symptom_place(const struct symptom_total *total);
