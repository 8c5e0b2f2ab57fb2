/* Finds and reads a program's file before it starts. All of this may run in a child of vfork, so it
 * uses no heap and no lock. */
#pragma once

#include "base/span.h"

enum {
    PROGRAM_PATH_MAX = 1024
};

/* Finds an executable file as execvp does. `search` is the value of PATH, or NULL. */
bool program_find(struct span name, const char *search, char path[PROGRAM_PATH_MAX]);

/* Maps a regular file. The span is empty on failure. */
struct span program_map(const char *path);
void program_unmap(struct span file);

/* Returns the rest of a script's "#!" line. Its start is NULL for any other file. */
struct span program_interpreter(struct span file);
/* Whether the file is a 64-bit ELF program that needs a library that `is_wanted` accepts. */
bool program_needs(struct span file, bool (*is_wanted)(struct span library));

enum program_kind {
    PROGRAM_USUAL,
    PROGRAM_FOREIGN, /* built for musl or for 32 bits, so it cannot load the preload */
    PROGRAM_ASAN,    /* it ends at once if ASan's runtime is not the first library */
};

/* For a script, this is the kind of its interpreter. */
enum program_kind program_kind_of(const char *path);

/* Like span_next_word, for text that has no NUL at its end. */
bool program_next_word(struct span *rest, const char *separators, struct span *word);
