/* Finds symbols by reading the tables of loaded objects. dlsym would wait for any dlopen under way,
 * whose constructors may be waiting for our caller. It would also clear the program's dlerror. */
#pragma once

#include "linker/objects.h"

struct definitions {
    void *first; /* This one was loaded first. It is NULL for an indirect function. */
    size_t count;
};

/* Searches the objects at and after position `from`. `version` may be NULL, here and below. */
struct definitions symbols_find(const char *name, const char *version, size_t from);
void *symbols_find_in(const struct object *object, const char *name, const char *version);
/* Searches the object that holds `address`. */
void *symbols_find_beside(const void *address, const char *name);

/* Calls `visit` with each name that the object takes from other objects. */
void symbols_each_import(const struct object *object, void (*visit)(const char *name));

/* Gives the object's soname, or its file name if it has none. */
const char *symbols_soname(const struct object *object, char buffer[OBJECT_NAME_SIZE]);
