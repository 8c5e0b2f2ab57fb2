/* The steps of making a census, shared among the files of this room. */
#pragma once

#include "census/census.h"
#include "trace/reader.h"

enum {
    DEEPEST_CONTEXT = 2048 /* more than the preload can record */
};

/* How many bytes of text or groups so many bytes of traces may stand for. */
static inline uint64_t expansion_allowed(uint64_t bytes)
{
    return (64 << 20) + 256 * bytes;
}

typedef VECTOR(struct step) step_list;

/* What we have worked out about one record. */
struct memo {
    void *made; /* its text, variant, load, build or places */
    union {
        const char *raw_text;
        uint64_t launches; /* of a context: in it and, once summed, beneath it */
    };
    uint64_t instances;
};

struct pending_place {
    struct symptom *symptom;
    const struct kernel *kernel;
    trace_ref context, capture;
};

/* One trace while it is being added. */
struct intake {
    struct census *census;
    struct trace trace;
    struct process *process;
    const char *program_path;
    struct trace_clock clock;
    struct index cells; /* by their own refs; filled when first needed */
    bool has_cells;
    size_t next_kernel;
    step_list steps;
    struct memo *memos;
    struct index scopes, devices, groups;
    struct last_group {
        uint64_t circumstance;
        struct group *group;
    } last_groups[2 * BY_KEYS];
    VECTOR(struct pending_place) pending_places;
    size_t first_build, first_load, first_variant; /* where its own start in the census's lists */
    bool dangling;                                 /* some ref led nowhere */
};

/* Launches or GPU times of one kernel or, with no variant, an operation, in one set of
 * circumstances. */
struct sighting {
    struct variant *variant;
    const struct trace_cell *cell;
    trace_ref shape;
    uint64_t launches;
    bool from_graph;
    trace_ref capture; /* the context in which a graph's kernel was captured */
    struct gpu_time gpu;
    enum trace_operation_kind operation;
    struct amounts amounts;
};

static inline struct memo *memo_of(const struct intake *intake, const void *body)
{
    return &intake->memos[trace_position(body)];
}

/* NULL when `ref` is of another kind, or nothing was made of it. */
static inline void *intake_made(const struct intake *intake, trace_ref ref, enum trace_kind kind)
{
    const void *body = trace_body(&intake->trace, ref, kind);
    return body ? memo_of(intake, body)->made : NULL;
}

static inline const struct load *leading_load(const struct kernel *kernel)
{
    return kernel->leader ? kernel->leader->load : NULL;
}

static inline int most_first(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

const char *intake_text(struct intake *intake, trace_ref ref);
/* The base name of a loaded object, where "" is the program. */
const char *intake_object(struct intake *intake, trace_ref ref);
/* NULL outside any phase. */
const struct trace_context *intake_phase(const struct intake *intake, trace_ref context);
struct kernel *intake_kernel(struct intake *intake, trace_ref symbol);

struct variant *intake_variant(struct intake *intake, trace_ref kernel);
const struct trace_cell *intake_cell(struct intake *intake, trace_ref ref);
uint64_t intake_ns(const struct intake *intake, double ticks);

/* NULL on success; else why the file was refused. */
const char *intake_open(struct intake *intake, const char *path);
const char *intake_check_limits(struct intake *intake);
void intake_close(struct intake *intake);
/* `cell` is followed by its amounts. */
void intake_operation(struct intake *intake, const struct trace_cell *cell);
void intake_gpu_times(struct intake *intake);
void gpu_time_merge(struct gpu_time *sum, const struct gpu_time *more);

void evidence_of_launches(struct intake *intake, const struct sighting *sighting);
void evidence_of_time(struct intake *intake, const struct sighting *sighting);
void evidence_of_instances(struct intake *intake, const struct trace_cell *cell);
/* After the launches and instances that it counts, and before any operation. */
void evidence_sum_ranges(struct intake *intake);
void evidence_of_operation(struct intake *intake, const struct sighting *sighting,
                           uint64_t after_launches);
/* At the end of a trace. */
void evidence_find_places(struct intake *intake);
void time_notes_finish(struct census *census);

/* `capture` is as in a sighting. Spoils the result of steps_of. */
bool intake_in_scope(struct intake *intake, trace_ref context, trace_ref capture);
void scope_finish(struct census *census);

void intake_wrappers(struct intake *intake);
/* `cell` is followed by its amounts. */
void intake_call(struct intake *intake, const struct trace_cell *cell);
void intake_failed_call(struct intake *intake, const struct trace_cell *cell);
/* The innermost library call in which it happened or was captured, or 0. */
trace_ref call_behind(const struct intake *intake, const struct sighting *sighting);
/* NULL for 0. */
struct group *call_group(struct intake *intake, group_list *list, trace_ref call);
void calls_add_launches(struct intake *intake, const struct sighting *sighting);
void calls_finish(struct census *census);

void intake_devices(struct intake *intake);
/* Its UUID, or NULL. */
const char *intake_device(const struct intake *intake, int32_t number);
/* After its launches. */
void intake_rank(struct intake *intake);
void ranks_finish(struct census *census);

void intake_events(struct intake *intake);
void intake_launches(struct intake *intake);
void intake_find_leaders(struct intake *intake);
void intake_merge_twins(struct intake *intake);

/* Where `key` stands in some list, counted from 1; 0 to be filled in. */
uint64_t *position_of(struct census *census, const void *list, const void *key, size_t size);
/* `text` is from the census's pool. */
void add_once(struct census *census, text_list *list, const char *text);

void group_sighting(struct intake *intake, const struct sighting *sighting);
void group_instances(struct intake *intake, const struct trace_cell *cell);
void groups_finish(struct census *census);

/* `group_child`, and quicker, for a name from the census's pool. */
struct group *group_pooled_child(struct census *census, group_list *list, struct group *parent,
                                 const char *name);
void group_add(struct census *census, struct group *group, const struct sighting *sighting);
void groups_sort(group_list *list, enum kernel_order order);

void ledger_follow_chains(struct census *census);
void kernels_attribute(struct census *census);
void notes_finish(struct census *census);
