// Turns a kernel's syntax tree into terms: the pieces that a label may be made of.
#pragma once

#include "names/role.h"

enum {
    TERMS_MAX = 256,
    TERM_SUFFIX_SIZE = 20,
};

// Printed as `(cast)scope::name<children>suffix`.
struct term {
    enum role role;
    struct span cast;
    struct span scope;
    struct span name;
    char suffix[TERM_SUFFIX_SIZE]; // stars, or a lambda's number
    char spelling[32];             // holds a name that is not in the source
    struct span source;
    bool needs_scope; // the name alone says nothing
    int parent;       // -1 for the kernel
    int end;          // its descendants are the terms after it, up to this index
    bool shown;
};

// In pre-order; the first is the kernel.
struct terms {
    struct syntax *syntax;
    int count;
    bool machine_made; // holds lambdas or tuning policies, so is not worth showing as written
    bool forwarded;    // the operation came through a generic launcher's lambda
    bool tight;        // no space after a comma
    struct term at[TERMS_MAX];
};

// `kernel` must have a part.
void terms_collect(struct terms *terms, struct syntax *syntax, const struct node *kernel);

static inline bool term_is_operation(const struct term *term)
{
    return term->role == ROLE_LAMBDA || term->role == ROLE_FUNCTOR;
}

static inline bool term_is_noise(const struct term *term)
{
    return term->role == ROLE_CARRIER || term->role == ROLE_PLUMBING;
}

// Is any descendant of the term at `index` wanted?
static inline bool terms_hold(const struct terms *terms, int index,
                              bool (*wanted)(const struct term *))
{
    for (int i = index + 1; i < terms->at[index].end; i++)
        if (wanted(&terms->at[i]))
            return true;
    return false;
}

static inline bool term_is_flag(const struct term *term)
{
    return span_is(term->name, "true") || span_is(term->name, "false");
}
