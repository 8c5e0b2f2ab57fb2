/* Reads what --frameworks adds to a trace, apart from the contexts and the compiles' times. */
#pragma once

#include "census/load/reader.h"

/* What a call happened inside. Each is a bit. */
enum enclosing_work {
    IN_AUTOTUNING = 1,
    IN_TORCH_COMPILE = 2,
    IN_CHECKPOINT = 4
};

/* This comes before anything that asks for a scope. */
void read_frameworks(struct reader *reader);
/* A set of enum enclosing_work. It is 0 in a trace without --frameworks. */
unsigned enclosing_work_of(const struct reader *reader, trace_ref context);
/* Whether the time of a framework's compile is part of the time of a torch.compile. */
static inline bool compile_is_nested(const struct reader *reader,
                                     const struct trace_compile *record)
{
    return record->compiler == TRACE_TRITON &&
           enclosing_work_of(reader, record->event.context) & IN_TORCH_COMPILE;
}

/* The innermost operator of a context, or NULL. */
const struct trace_context *operator_of(struct reader *reader, trace_ref context);
void frameworks_finish(struct census *census);
