/* A place in source code, as reports name it. */
#pragma once

#include "census/load/reader.h"

enum ownership {
    PLACE_FRAMEWORK, /* runtimes, frameworks and generated code */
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
    bool is_forward;     /* the method `forward` of some class */
    bool is_from_string; /* its file is "<string>" */
};

/* One address stands for several places where calls were inlined. The outermost is first. */
typedef VECTOR(struct place) place_list;

/* Returns "name:line". If another file has that name already, the whole path stands for the name.
 */
static inline const char *place_line(struct census *census, const char *path, const char *name,
                                     unsigned line)
{
    uint64_t *owner = position_of(census, &census->scratch->places, name, strlen(name));
    uint64_t claim = digest_of_text(path).low;
    if (!*owner)
        *owner = claim;
    return text_pool_take(&census->texts,
                          text_format("%s:%u", *owner == claim ? name : path, line));
}
