/* How much of a terminal's line text takes. */
#pragma once

#include <stddef.h>

/* Malloc'd: printable, and with \xNN too for what the locale does not know. */
char *text_for_terminal(const char *bytes);
size_t text_width(const char *text);
/* How many bytes of it fit into `width`. */
size_t text_fit(const char *text, size_t width);
/* The same for a line, which ends between words where it can and is never empty. 0 is no limit. */
size_t text_break(const char *text, size_t width);
