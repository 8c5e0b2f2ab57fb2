/* The libraries of wrappers that were built beside a preload, and which of them a setting names. */
#pragma once

#include "base/vector.h"

#define WRAPPER_FILE_START "libkprof-"

enum {
    WRAPPER_NAME_SIZE = 32
};

struct wrapper {
    char name[WRAPPER_NAME_SIZE]; /* the word for --calls */
    char soname[64];              /* of the library that it wraps, with the major version */
    char *path;
};

typedef VECTOR(struct wrapper) wrapper_list;

/* In the order of their names; empty when there are none. */
wrapper_list wrappers_list(const char *preload_path);
void wrappers_free(wrapper_list *wrappers);

/* `asked` is the text of KPROF_CALLS. */
bool wrappers_asked_for(const char *asked, const char *name);
/* Malloc'd: names the first word of `asked` that fits none of `wrappers`. NULL when all fit. */
char *wrappers_complaint(const char *asked, const wrapper_list *wrappers);

enum wrappers_fit {
    WRAPPERS_OTHER_LIBRARY,
    WRAPPERS_OTHER_MAJOR,
    WRAPPERS_FIT,
};

/* Of wrappers for `wrapped` and a library whose soname is `found`. */
enum wrappers_fit wrappers_fit(const char *wrapped, const char *found);
