/* Writes a file so that it appears whole or not at all, and only then replaces an older one. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

struct output {
    FILE *stream;
    char *path;      /* malloc'd */
    char *temporary; /* NULL where the target is a stream or a device */
};

/* NULL or "-" is standard output. Ends the program when the file cannot be made. */
struct output output_open(const char *path);
/* If `failure` is set or a write failed, this removes the file, says why, and returns false. */
bool output_close(struct output *output, const char *failure);

bool is_same_file(const char *a, const char *b);
