// Makes the labels of one report differ.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// labels[i] is the malloc'd label of symbols[i], and the symbols are distinct. Labels that collide
// are freed and replaced; the result does not depend on their order. Returns false when out of
// memory, and every label is then still a valid string.
bool names_distinguish(char **labels, const char *const *symbols, size_t count);
