/* Expands a context of a trace into its ranges and stack frames, outermost first. */
#pragma once

#include "census/load/places.h"

struct level {
    const char *range, *domain; /* of a range or mark */
    const struct place *place;  /* of a frame; both are NULL where the preload folded levels */
    bool inferred;
    bool opens_capture; /* the stack that captured a graph's kernel starts here */
};

/* For a graph's kernel, the levels of `capture` follow those of `context`. The result is valid
 * until the next call. */
const level_list *levels_of(struct reader *reader, trace_ref context, trace_ref capture,
                            bool with_frames);

/* Says whose code a frame is. The host stub that nvcc writes for the kernel is framework code. */
enum ownership level_ownership(const level_list *levels, const struct level *level,
                               const struct kernel *kernel);
/* Returns the innermost frame of the user's own code, or else the nearest thing to that, or NULL if
 * there are no frames. `kernel` may be NULL. */
const struct level *level_to_change(const level_list *levels, const struct kernel *kernel);
/* Returns the innermost Python frame outside the framework that compiles, or else any. */
const struct level *level_that_compiled(const level_list *levels);
