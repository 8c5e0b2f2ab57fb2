/* Declares the stages of reading a trace and of finishing a census. trace.c calls them in order. */
#pragma once

#include "census/load/reader.h"

/* limits.c: both return NULL, or which limit the trace is past. */
const char *limits_check(struct reader *reader);
const char *limits_exceeded(const struct reader *reader);

/* compiles.c, launches.c, gpu_times.c */
void read_compiles_and_loads(struct reader *reader);
void read_counters(struct reader *reader);
void read_gpu_times(struct reader *reader);

/* authors.c. The first returns the package that a shared object is part of, or NULL. */
const char *author_of_object(struct reader *reader, trace_ref object);
void read_author(struct reader *reader, const struct trace_event *record, struct event *event);

/* wall_time.c: the first adds GPU time to the census's total. */
void add_to_device(struct reader *reader, const struct activity *activity);
void read_wall_time(struct reader *reader);
void wall_time_finish(struct census *census);

/* collectives.c, core_dumps.c */
void read_collectives(struct reader *reader);
void collectives_finish(struct census *census);
void read_core_dump(struct reader *reader);

/* last_state.c, memory.c, stories.c. The readers come in this order, before counters are cut to a
 * stretch. */
struct thread_call thread_call_of(struct reader *reader, trace_ref name, struct trace_thread thread,
                                  struct trace_site site, uint64_t ticks);
void read_last_state(struct reader *reader);
void read_memory(struct reader *reader);
void memory_finish(struct census *census);
void stories_finish(struct census *census);

/* history.c */
void read_history(struct reader *reader);
void history_finish(struct census *census);

/* evidence.c */
void evidence_of_idle(struct reader *reader, const struct activity *activity, uint64_t gaps);
void evidence_of_launches(struct reader *reader, const struct activity *activity);
void evidence_of_time(struct reader *reader, const struct activity *activity);
void evidence_of_instances(struct reader *reader, const struct trace_cell *cell);
/* Call this after all launches and instances, and before any operation. */
void evidence_sum_ranges(struct reader *reader);
void evidence_of_operation(struct reader *reader, const struct activity *activity,
                           uint64_t after_launches);
void evidence_find_places(struct reader *reader);

/* scope.c: whether --phase and --range include a context. It overwrites the result of levels_of. */
bool scope_includes(struct reader *reader, trace_ref context, trace_ref capture);
/* The same for a compile or a load, which counts whatever --no-autotuning says. */
bool scope_names_include(struct reader *reader, trace_ref context, trace_ref capture);
void scope_finish(struct census *census);

/* ranks.c */
void read_devices(struct reader *reader);
void read_rank_number(struct reader *reader);
void read_rank(struct reader *reader);
void ranks_finish(struct census *census);

/* attribution.c, merge_loads.c, compile_chain.c */
void find_main_variants(struct reader *reader);
void kernels_attribute(struct census *census);
void merge_equal_loads(struct reader *reader);
void follow_compile_chains(struct census *census);

/* missing_notes.c, notes.c, time_notes.c */
void missing_notes_finish(struct census *census);
void notes_finish(struct census *census);
void time_notes_finish(struct census *census);
