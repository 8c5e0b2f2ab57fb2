/* Counts, shares and times as text. */
#pragma once

#include "query.h"

/* All malloc'd. In CSV numbers are bare. */
char *count_text(uint64_t count, enum format format);
char *count_unless_zero(uint64_t count, enum format format);
char *counted(uint64_t count, const char *one, const char *many);
char *share_text(uint64_t part, uint64_t whole, enum format format);
char *bytes_text(uint64_t bytes);
char *duration_text(uint64_t ns);
/* Appends `more` to `*text`, after `separator` unless that is empty, and takes `more` over. */
void text_join(char **text, const char *separator, char *more);
