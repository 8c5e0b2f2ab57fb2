/* Turns the Python and native stack frames of a trace into places in source code. */
#pragma once

#include "census/load/place.h"

/* `node` is a Python or native frame. The list is valid until places_free. */
const place_list *places_of(struct reader *reader, const struct trace_context *node);
/* Call this after the last trace. */
void places_free(struct census *census);
