/* Prints a comparison and the verdicts of --fail-on, in any format. */
#pragma once

#include "commands/diff/tables.h"

/* Prints on standard output. A rule that did not pass is on standard error too. */
void print_diff(const struct diff *diff);
