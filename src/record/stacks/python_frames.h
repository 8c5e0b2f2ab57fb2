/* Writes the records of Python frames, and folds the frames of code that does not repeat. */
#pragma once

#include "record/stacks/cpython.h"
#include "trace/format.h"

/* Gives the frame's record, and counts `calls` towards one of its own. If it gets none yet, this
 * sets `*folded` and gives the record that stands for all such frames. It needs the lock, and
 * overwrites the location's file. */
trace_ref python_frame_define(struct python_location *location, uint32_t calls, bool *folded);
