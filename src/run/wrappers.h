/* Lists the wrapper libraries for --calls, and matches them with names and sonames. */
#pragma once

#include "base/vector.h"

#include <limits.h>

#define WRAPPER_FILE_START "libkprof-"

enum {
    WRAPPER_NAME_SIZE = 32
};

struct wrapper {
    char name[WRAPPER_NAME_SIZE]; /* its name for --calls */
    char soname[64];              /* of the wrapped library, with its major version */
    char path[PATH_MAX];
};

typedef VECTOR(struct wrapper) wrapper_list;

/* Lists the wrappers that are installed with this preload, sorted by name. It may be empty. The
 * caller frees its `items`. */
wrapper_list wrappers_list(const char *preload_path);

/* True if `asked`, the value of KPROF_CALLS, selects the wrapper called `name`. */
bool wrappers_asked_for(const char *asked, const char *name);
/* Returns a malloc'd message about the first word of `asked` that selects no wrapper, or NULL. */
char *wrappers_error(const char *asked, const wrapper_list *wrappers);

enum wrappers_fit {
    WRAPPERS_OTHER_LIBRARY,
    WRAPPERS_OTHER_MAJOR,
    WRAPPERS_FIT,
};

/* Says whether wrappers for the soname `wrapped` can be used with a library of soname `found`. */
enum wrappers_fit wrappers_fit(const char *wrapped, const char *found);
