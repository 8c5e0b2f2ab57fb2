// Parses a demangled name into a tree. Tolerant: any text gives some tree.
#pragma once

#include "base/span.h"

// One step of a qualified name: `name<arguments>(parameters) const`, or a lambda.
struct part {
    struct span name;
    struct node *arguments;
    struct span parameters; // unparsed, since few are ever needed
    unsigned lambda;        // its number within the function, from 1; 0 if this is no lambda
    bool is_function;
    bool is_const;
    struct part *outer;
};

// A type, a function or a value. With neither `part` nor `value` it is an expression.
struct node {
    struct span source;
    struct part *part; // the innermost
    struct span value;
    struct span cast; // the type in "(Mode)2"
    unsigned pointers;
    bool is_address;
    bool is_function_type;
    struct node *next;
};

// Owns the nodes. Zero is an empty one.
struct syntax {
    struct syntax_block *blocks;
    bool failed;
};

// Parses a comma-separated list. The nodes point into `source`.
struct node *syntax_parse(struct syntax *syntax, struct span source);

void syntax_free(struct syntax *syntax);
