/* Measures and breaks text by the width that it takes in a terminal. */
#pragma once

#include <stddef.h>

/* Malloc'd. Control characters, and characters that the locale lacks, become \xNN. */
char *text_for_terminal(const char *bytes);
size_t text_width(const char *text);
/* Returns how many bytes of the text fit into `width`. */
size_t text_fit(const char *text, size_t width);
/* The same for a line, which ends between words where it can and is never empty. 0 is no limit. */
size_t text_break(const char *text, size_t width);
