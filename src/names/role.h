// What a piece of a name is for, as far as its spelling tells.
#pragma once

#include "names/syntax.h"
#include "names/words.h"

enum role {
    ROLE_KERNEL,
    ROLE_LAMBDA,   // named after its enclosing function
    ROLE_FUNCTOR,  // a class named like a callable, or a function
    ROLE_CLASS,    // any other class
    ROLE_ADAPTER,  // a class that only runs the one inside it: ParallelFor<F>
    ROLE_SETTINGS, // traits and the like: their values matter more than their name
    ROLE_CARRIER,  // only what it holds matters
    ROLE_PLUMBING, // nothing in it matters
    ROLE_TYPE,     // a number type
    ROLE_SHAPE,    // "128x64x32"
    ROLE_VALUE,
};

// `words` are those of the part's name.
enum role role_of_class(const struct part *part, struct words words);

// True for the choice of one architecture's tuning, such as hub<float>::Policy900.
bool role_is_tuning(const struct part *part, struct words words);
