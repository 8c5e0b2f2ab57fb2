/* Lists the ranges and stack frames that a launch was inside, outermost first.
 * A trace stores these as a "context", which has nothing to do with a CUcontext. */
#pragma once

#include "census/load/places.h"

struct level {
    const char *recorded;       /* the name of a range or mark, before the reader folded it */
    const char *range, *domain; /* of a range or mark */
    const struct place
        *place; /* of a frame; `range` and `place` are NULL where levels were left out */
    bool inferred;
    bool is_generated;  /* a frame in "<string>" that the user did not write */
    bool is_model;      /* the forward method of an installed model, which counts as the user's */
    bool is_backward;   /* a frame of the forward call that a backward pass is for, or inside it */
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
const struct level *innermost_user_frame(const level_list *levels, const struct kernel *kernel);
/* Returns the innermost Python frame outside the framework that compiles, or else any. */
const struct level *level_that_compiled(const level_list *levels);
/* The frame's line or function, from the census's texts. It says if it is in a backward pass. */
const char *level_name(struct reader *reader, const struct level *level, const char *name);
/* The user's line in a context, such as "train.py:41", or NULL. It calls levels_of. */
const char *line_of_context(struct reader *reader, trace_ref context, trace_ref capture,
                            const struct kernel *kernel);
/* The ranges of a context, such as "step/forward", or NULL. It calls levels_of. */
const char *range_of_context(struct reader *reader, trace_ref context, trace_ref capture);
/* The same for a site, whose stack has its layers under --frameworks. */
const char *range_of_site(struct reader *reader, struct trace_site site);
