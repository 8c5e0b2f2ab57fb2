/* A context unrolled: its ranges and frames, outermost first. */
#pragma once

#include "census/places.h"

struct step {
    const char *range, *domain; /* of a range or mark */
    const struct place *place;  /* of a frame; with neither, something was folded here */
    bool inferred;
    bool opens_capture; /* not called by the step before: a graph's kernel was captured here */
};

/* `capture`, for a graph's kernel, goes beneath `context`. Valid until the next call. */
const step_list *steps_of(struct intake *intake, trace_ref context, trace_ref capture,
                          bool with_frames);

/* For a frame among `steps`. nvcc's host function for the kernel counts as machinery. */
enum ownership step_ownership(const step_list *steps, const struct step *step,
                              const struct kernel *kernel);
/* The innermost frame of the user's own code, or else the best there is; NULL with no frames.
 * `kernel` may be NULL. */
const struct step *step_to_change(const step_list *steps, const struct kernel *kernel);
/* The innermost Python frame outside the machinery that compiles and loads, or else any. */
const struct step *step_that_made(const step_list *steps);
