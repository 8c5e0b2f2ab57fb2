/* Adds traces to a census, and completes it after the last one. */
#pragma once

#include "census/load/reader.h"

struct trace_error {
    const char *message;  /* NULL on success */
    bool is_partly_added; /* it hit a limit half way, so the census must be made again without it */
};

struct trace_error census_add_trace(struct census *census, const char *path,
                                    struct listener *listener);
/* Labels the kernels, and follows each from its compile to its launches. */
void census_identify_kernels(struct census *census);
/* Compares the ranks and writes the notes. The kernels must be sorted. */
void census_add_notes(struct census *census);
