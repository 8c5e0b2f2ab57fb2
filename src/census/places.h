/* Frames of a stack as places in source: Python's as recorded, native ones from debug information.
 */
#pragma once

#include "census/internal.h"

enum ownership {
    PLACE_MACHINERY, /* runtimes, frameworks and generated code */
    PLACE_INSTALLED,
    PLACE_OWN_WITHOUT_LINE,
    PLACE_OWN,
};

struct place {
    const char *function; /* "module.function", or a demangled name */
    const char *line;     /* "train.py:41", or "libfoo.so+0x1234" */
    const char *title;    /* both of those */
    const char *symbol;   /* of a native function, or NULL */
    enum ownership ownership;
    bool is_python, is_interpreter;
};

/* One address stands for several places where calls were inlined. Outermost first. */
typedef VECTOR(struct place) place_list;

/* For a Python or native node. The census keeps the list. */
const place_list *places_of(struct intake *intake, const struct trace_context *node);
void places_free(struct census *census);

/* "name:line", with as much of the path as tells the file from others of that name. */
const char *place_line(struct census *census, const char *path, const char *name, unsigned line);

void native_places(struct census *census, const char *path, const char *build_id, uint64_t address,
                   place_list *places);
void native_objects_free(struct census *census);
