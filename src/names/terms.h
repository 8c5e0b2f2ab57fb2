/* Splits a kernel's syntax tree into terms, the pieces from which a label is made. */
#pragma once

#include "names/role.h"

enum {
    TERMS_MAX = 256,
    TERM_SUFFIX_SIZE = 20,
};

/* From lowest to highest. Terms of higher priority get room in the label first. */
enum priority {
    PRIORITY_NEVER,
    PRIORITY_REPEATED_TYPE,
    PRIORITY_DEEP_CLASS,
    PRIORITY_SCOPE,
    PRIORITY_OTHER_EXTENTS,
    PRIORITY_SETTINGS,
    PRIORITY_OTHER_TYPE,
    PRIORITY_INNER_VALUE,
    PRIORITY_INNER_CLASS,
    PRIORITY_OTHER_OPERATION,
    PRIORITY_OTHER_CLASS,
    PRIORITY_VALUE,
    PRIORITY_SECOND_TYPE,
    PRIORITY_TILE,
    PRIORITY_FIRST_CLASS,
    PRIORITY_FIRST_TYPE,
    PRIORITY_SECOND_OPERATION,
    PRIORITY_OPERATION,
};

/* A term is printed as `(cast)scope::name<children>suffix`. */
struct term {
    enum role role;
    struct span cast;
    struct span scope;
    struct span name;
    char suffix[TERM_SUFFIX_SIZE]; /* stars, or a lambda's number */
    char spelling[32];             /* holds a name that is not in the source */
    struct span source;            /* its text in the demangled name */
    bool needs_scope;              /* the name is too generic without its scope */
    int parent;                    /* -1 for the kernel */
    int end;                       /* its descendants are the terms after it, up to this index */
    enum priority priority;
    int depth;           /* 1 for the kernel's own arguments; containers do not count */
    bool in_hidden_term; /* inside boilerplate, or inside a duplicate */
    bool shown;
};

/* The terms are in pre-order, and the first is the kernel. */
struct terms {
    struct syntax *syntax;
    int count;
    bool has_generated_types; /* it has lambdas or tuning policies, so is unreadable as written */
    bool forwarded;           /* the operation came through a generic launcher's lambda */
    bool no_spaces;           /* print no space after a comma */
    struct term at[TERMS_MAX];
};

/* Fills `terms` from the tree. kernel->part must not be NULL. */
void terms_collect(struct terms *terms, struct syntax *syntax, const struct node *kernel);

static inline bool term_is_operation(const struct term *term)
{
    return term->role == ROLE_LAMBDA || term->role == ROLE_FUNCTOR;
}

static inline bool term_is_skipped(const struct term *term)
{
    return term->role == ROLE_CONTAINER || term->role == ROLE_BOILERPLATE;
}

/* True if `wanted` accepts any descendant of the term at `index`. */
static inline bool terms_contain(const struct terms *terms, int index,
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
