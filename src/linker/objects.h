/* The program and the shared objects that are loaded into it. Call these without the lock. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct object {
    const char *path; /* "" for the program itself; valid while the object stays loaded */
    size_t position;  /* in the order of loading */
    uintptr_t base, start, end;
    const unsigned char *build_id;
    size_t build_id_size;
    bool from_file; /* the address asked about lies in its file's content, not in its zeroed data */
};

struct dl_phdr_info;
typedef int object_visitor(struct dl_phdr_info *info, size_t size, void *data);
/* Use this for dl_iterate_phdr: it keeps out of the way of a fork, and of the host's walks. */
int objects_each(object_visitor *visitor, void *data);

bool object_at(const void *address, struct object *object);
bool object_numbered(size_t position, struct object *object);
/* The first from that position on whose file name has this start. */
bool object_named_from(const char *start, size_t from, struct object *object);

static inline bool object_named(const char *start, struct object *object)
{
    return object_named_from(start, 0, object);
}

/* These grow with each object that is loaded or unloaded. */
uint64_t objects_loaded(void);
uint64_t objects_unloaded(void);

static inline bool object_holds(const struct object *object, const void *address)
{
    return (uintptr_t)address - object->start < object->end - object->start;
}
