/* Makes the labels of the kernels in one report unique. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* labels[i] is the malloc'd label of symbols[i], and no two symbols are equal. Equal labels are
 * freed and replaced. The result does not depend on their order. Returns false when out of memory;
 * every label is then still a valid string. */
bool names_distinguish(char **labels, const char *const *symbols, size_t count);
