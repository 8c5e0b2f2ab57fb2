/* How much of a terminal's line text takes. */
#pragma once

#include <stddef.h>

size_t text_width(const char *text);
/* How many bytes go on a line of `width`, breaking between words where it can. 0 is no limit. */
size_t text_break(const char *text, size_t width);
