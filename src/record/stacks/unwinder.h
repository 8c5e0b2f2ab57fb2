/* Return addresses of the calling thread: from libunwind, made safe for a guest, or from glibc. */
#pragma once

#include "linker/objects.h"

struct unwinder_linker {
    void *(*look_up)(void *library, const char *symbol);
    void (*redirect)(const void *inside, const char *name, const void *function);
};

/* Call it where the dynamic linker may be used. */
void unwinder_bind(const struct unwinder_linker *linker);

/* Innermost first. Addresses of different `era`s may mean different code. */
size_t unwinder_walk(void **addresses, size_t room, uint64_t *era);

/* For each object that a stack ran through. Needs the lock. */
void unwinder_watch(const struct object *object);
