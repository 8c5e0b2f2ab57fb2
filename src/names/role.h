/* Guesses from its name what role a template argument has in a kernel. */
#pragma once

#include "names/syntax.h"
#include "names/words.h"

enum role {
    ROLE_KERNEL,
    ROLE_LAMBDA,      /* named after its enclosing function */
    ROLE_FUNCTOR,     /* a class named like a callable, or a function */
    ROLE_CLASS,       /* any other class */
    ROLE_ADAPTER,     /* a class that only runs the one inside it: ParallelFor<F> */
    ROLE_SETTINGS,    /* traits or a policy, whose values matter more than its name */
    ROLE_CONTAINER,   /* an iterator, tuple or pointer: only its arguments matter */
    ROLE_BOILERPLATE, /* an allocator, tag or helper: nothing in it matters */
    ROLE_TYPE,        /* a number type */
    ROLE_EXTENTS,     /* a list of sizes, shown as "128x64x32" */
    ROLE_VALUE,
};

/* `words` is the result of words_classify for the part's name. */
enum role role_of_class(const struct part *part, struct words words);

/* True for a class that selects the tuning for one architecture, such as hub<float>::Policy900. */
bool role_is_tuning(const struct part *part, struct words words);
