/* Counts the calls into wrapped libraries, and the launches that each call made. */
#pragma once

#include "census/load/reader.h"

void read_wrappers(struct reader *reader);
/* The cell must be followed by its amounts. */
void read_call(struct reader *reader, const struct trace_cell *cell);
void read_failed_call(struct reader *reader, const struct trace_cell *cell);
void calls_add_launches(struct reader *reader, const struct activity *activity);

/* The innermost library call in which the activity happened or was captured, or 0. */
trace_ref call_behind(const struct reader *reader, const struct activity *activity);
/* Fills in the names of a call and of the calls around it, innermost first. Returns how many. */
size_t call_names(struct reader *reader, trace_ref call, const char *names[TRACE_DEEPEST_CALL]);
