/* Emits kprof's own NVTX ranges, in the domain "kprof", when a tool such as nsys listens. */
#pragma once

#include "record/core/state.h"

enum nvtx_tool {
    TOOL_UNKNOWN,
    TOOL_ABSENT,
    TOOL_NAMED,
    TOOL_READY
};

extern HIDDEN enum nvtx_tool annotate_tool;

ALWAYS_INLINE bool annotate_may_have_tool(void)
{
    return LOAD(annotate_tool) != TOOL_ABSENT;
}

bool annotate_has_tool(void);
/* Whether a call of this family would get a range now: only its outermost hook opens one. */
bool annotate_is_due(enum call_family family);

/* Returns true if it opened a range. A kernel's symbol is shown as its label. */
bool annotate_open(enum call_family family, const char *text, bool is_symbol);
void annotate_close(enum call_family family);

/* These are for a call into a wrapped library. */
bool annotate_open_call(const char *name);
void annotate_close_call(void);
