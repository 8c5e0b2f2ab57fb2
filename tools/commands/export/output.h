/* A file that appears whole or not at all, and replaces an older one only then. */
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
/* `failure`, unless NULL, says why it is to be dropped. False, with a message, when it was. */
bool output_close(struct output *output, const char *failure);

bool is_same_file(const char *a, const char *b);
