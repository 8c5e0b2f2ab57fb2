/* Gets the calling thread's return addresses from libunwind, or from glibc if that is missing. */
#pragma once

#include "linker/objects.h"

/* Call it where the dynamic linker may be used. */
void unwinder_bind(void);

/* The innermost address comes first. `*version` changes when an address may mean other code. */
size_t unwinder_walk(void **addresses, size_t room, uint64_t *version);

/* Call it for each object on a stack, so that we notice its unloading. Needs the lock. */
void unwinder_watch(const struct object *object);
