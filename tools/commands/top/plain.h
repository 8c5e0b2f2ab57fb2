/* Prints a watched run as plain text or lines of JSON, for a pipe or a log. */
#pragma once

#include "commands/top/view.h"

/* Goes on until the run is over, the pipe is closed, or `count` are printed; 0 is no limit. Returns
 * the exit status. */
int print_readings(struct watch *watch, const struct top_options *options, size_t count);
