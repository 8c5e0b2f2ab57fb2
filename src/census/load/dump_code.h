/* Finds the function and the source line of an address, in a cubin that the driver relocated. */
#pragma once

#include "census/load/dump_file.h"

/* The texts are malloc'd, and NULL until they are found. */
struct code_place {
    uint64_t address;
    char *function; /* the innermost symbol that holds the address */
    char *kernel;   /* the kernel whose code holds it; none for a separately compiled function */
    uint64_t kernel_address;
    char *line;
    char *inlined_from; /* the line of `function` that `line` was inlined into */
};

/* Fills those of the places that are in this cubin, and have no function yet. */
void dump_code_find(struct dump_file *cubin, struct code_place *places, size_t count);
