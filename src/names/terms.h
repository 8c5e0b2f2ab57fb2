// Turns a kernel's syntax tree into terms: the pieces that a label may be made of.
#pragma once

#include "names/syntax.h"

enum {
    TERMS_MAX = 256,
    TERM_SUFFIX_SIZE = 20,
};

enum role {
    ROLE_KERNEL,
    ROLE_LAMBDA,   // named after its enclosing function
    ROLE_FUNCTOR,  // a class named like a callable, or a function
    ROLE_CLASS,    // any other class
    ROLE_SETTINGS, // traits and the like: their values matter more than their name
    ROLE_CARRIER,  // only what it holds matters
    ROLE_PLUMBING, // nothing in it matters
    ROLE_TYPE,     // a number type
    ROLE_SHAPE,    // "128x64x32"
    ROLE_VALUE,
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
    struct term at[TERMS_MAX];
};

// `kernel` must have a part.
void terms_collect(struct terms *terms, struct syntax *syntax, const struct node *kernel);
