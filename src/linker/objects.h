/* Lists the objects that are loaded into the process. None of these waits for the program. */
#pragma once

#include "linker/elf_object.h"

/* Each of these returns false, and leaves `object` alone, if there is no such object. */
bool object_at(const void *address, struct object *object);
/* Finds the first object at or after position `from` whose file name begins with `start`. */
bool object_named_from(const char *start, size_t from, struct object *object);
/* Finds the first object at or after position `from`, as of the last look at glibc's list. */
bool object_from(size_t from, struct object *object);

static inline bool object_named(const char *start, struct object *object)
{
    return object_named_from(start, 0, object);
}

static inline bool object_exists_at(const void *address)
{
    struct object object;
    return object_at(address, &object);
}

/* Looks for newly loaded objects, and returns how many were ever seen. */
uint64_t objects_update(void);
/* Looks at every object again. Call it after a dlclose. */
void objects_check_all(void);
/* How many objects were seen to be unloaded. This only reads a counter. */
uint64_t objects_unloaded(void);
/* A number that changes when the object at the address is unloaded or replaced. It needs no lock
 * and no system call. Before glibc 2.35 it is always 0. */
uint64_t object_fingerprint(uintptr_t address);

/* Stands in for dl_iterate_phdr. It gives only the program headers that an unwinder needs. */
typedef int object_visitor(struct dl_phdr_info *info, size_t size, void *data);
int objects_each(object_visitor *visitor, void *data);

/* Call this in a forked child. */
void objects_after_fork(void);
