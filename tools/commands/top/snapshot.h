/* A watched run as plain text or lines of JSON, for a pipe or a log. */
#pragma once

#include "view.h"

/* Until the run is over, the reader has left, or `count` are printed; 0 is no limit. Gives the
 * exit status. */
int print_snapshots(struct watch *watch, const struct view *view, size_t count);
