/* Declares the function of each finding, and what the findings share. */
#pragma once

#include "census/findings/gaps.h"

/* The state of looking for findings. Its times are means over the GPUs or the processes, so that
 * they compare with the run's length. A finding subtracts the time that it reports, and so no later
 * one reports it again. */
struct search {
    const struct census *census;
    finding_list findings;
    bool knows_run;   /* for how long it was recorded */
    uint64_t run_ns;  /* a lower bound if that is not known */
    double processes; /* how many were alive at once, on average */
    double gpu_scale; /* turns a sum of kernel times into time of the run */
    bool is_timed;    /* most launches have a GPU time */
    bool has_gaps;    /* and the idle gaps between them were measured */
    struct recurring_gaps long_gaps, short_gaps;
    uint64_t pause_ns; /* long gaps that do not recur */
    uint64_t wait_ns;  /* in which the CPU waited for the GPU */
    uint64_t cpu_ns;   /* the rest of the time since the first launch */
    const struct kernel *spilling;
    bool has_small_grids;
};

/* X(name): each reports what it finds. Where two would report the same time, the earlier has it. */
#define FINDINGS(X) \
    X(compiles)     \
    X(starved_gpu) X(sync_every_step) X(launch_bound) X(spills) X(small_grids) X(dominant_kernel)

#define X(name) void find_##name(struct search *search);
FINDINGS(X)
#undef X
/* This one is not about time. */
void find_memory_growth(struct search *search);

enum {
    MANY_LAUNCHES = 1000,
    LAUNCH_NS = 5000 /* about what a launch takes on the CPU */
};

/* Adds a finding for the caller to describe. Returns NULL if too little time is at stake. */
struct finding *finding_add(struct search *search, const char *kind, uint64_t ns, bool is_measured);
/* Advises --sample for a finding that was not measured, unless a timing flag was on. */
void advise_sampling(const struct search *search, struct finding *finding);

/* The mean over the processes, of a sum of their times or counts. */
static inline uint64_t per_process(const struct search *search, uint64_t sum)
{
    return (uint64_t)((double)sum / search->processes);
}

/* What the run could win if kernels took `gpu_ns` less in all. */
uint64_t kernel_stake(const struct search *search, uint64_t gpu_ns);

/* One symptom, added up over all kernels but the one that is reported for its spills. */
struct symptom_total {
    uint64_t count, gpu_ns, unused_ns;
    const struct kernel *worst; /* the kernel that has the most of it */
    const struct symptom *of_worst;
};

/* `offset` is that of the symptom in struct symptoms. GPU times decide it if there are any. */
struct symptom_total symptom_total(const struct search *search, size_t offset, bool worst_by_time);
/* Malloc'd: the worst kernel, and where it was launched most. */
char *symptom_place(const struct symptom_total *total);
