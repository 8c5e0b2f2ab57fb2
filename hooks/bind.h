/* Finds what a linked caller would have reached without us, and remembers it. */
#pragma once

#include "hook.h"

#define EACH_BINDING(each, first) \
    for (struct binding *each = first; each; each = __atomic_load_n(&each->next, __ATOMIC_ACQUIRE))

struct reference {
    const char *name, *stem; /* of the function, and the start of its library's file name */
    const char *version;     /* or NULL */
    const void *exporter;    /* any address in the library of ours that the reference is bound to */
};

/* For all of the caller's object. Its `real` is NULL when there is nothing to reach. */
struct binding binding_resolve(const struct reference *reference, const void *caller);
void binding_publish(struct binding **list, struct binding binding);
/* After a dlclose: drops those whose caller or function is gone, or `all`. */
void bindings_drop(struct binding *first, bool all);
