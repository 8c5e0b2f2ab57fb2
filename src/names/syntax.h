/* Parses a demangled name into a tree. It never rejects input: any text gives some tree. */
#pragma once

#include "base/span.h"

/* One component of a qualified name: `name<arguments>(parameters) const`, or a lambda. */
struct part {
    struct span name;
    struct node *arguments;
    struct span parameters; /* unparsed, since few are ever needed */
    unsigned lambda;        /* the lambda's number in its function, from 1; else 0 */
    bool is_function;
    bool is_const;
    struct part *outer;
};

/* A type, a function or a value. With neither `part` nor `value` it is an expression. */
struct node {
    struct span source;
    struct part *part; /* the last component of its qualified name */
    struct span value;
    struct span cast; /* the type in "(Mode)2" */
    unsigned pointers;
    bool is_address;
    bool is_function_type;
    struct node *next;
};

/* Owns the memory of the nodes. Initialise it to zero. */
struct syntax {
    struct syntax_block *blocks;
    bool failed;
};

/* Parses a comma-separated list. The nodes point into `source`. */
struct node *syntax_parse(struct syntax *syntax, struct span source);

void syntax_free(struct syntax *syntax);
