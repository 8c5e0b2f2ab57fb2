/* Finds the function that a linked caller would have reached without kprof, and remembers it. */
#pragma once

#include "base/compiler.h"

#include <stdbool.h>
#include <stdint.h>

/* Calls from this range of addresses go to `real`. A binding of size 0 is unused. */
struct binding {
    uintptr_t start, size;
    void *real;
    struct binding *next;
};

#define EACH_BINDING(each, first) \
    for (struct binding * (each) = first; each; (each) = LOAD_ACQUIRE((each)->next))

struct reference {
    const char *name, *stem; /* `stem` is the start of the library's file name. */
    const char *version;     /* It may be NULL. */
    const void *exporter;    /* This is any address in the library of ours that got the call. */
};

/* The result covers the caller's whole object. Its `real` is NULL if there is no such function. */
struct binding binding_resolve(const struct reference *reference, const void *caller);
void binding_publish(struct binding **list, struct binding binding);
/* Drops the bindings whose caller or function was unloaded, or all of them. */
void bindings_drop(struct binding *first, bool all);

ALWAYS_INLINE bool binding_serves(const struct binding *binding, const void *caller)
{
    uintptr_t size = LOAD_ACQUIRE(binding->size);
    return (uintptr_t)caller - LOAD_ACQUIRE(binding->start) < size;
}
