/* Classifies a C++ identifier by the words in it. */
#pragma once

#include "base/span.h"

/* A set of these must fit in one byte. */
enum word_kind {
    WORD_FILLER = 1 << 0,      /* carries no information: kernel, impl */
    WORD_LAUNCH = 1 << 1,      /* says only that something is run: parallel, apply */
    WORD_OPERATION = 1 << 2,   /* ends the name of a callable: functor, op */
    WORD_CONTAINER = 1 << 3,   /* ends the name of a type of which only the arguments matter */
    WORD_BOILERPLATE = 1 << 4, /* ends the name of a type of which nothing matters: allocator */
    WORD_SETTINGS = 1 << 5,    /* ends the name of a group of settings: traits, policy */
    WORD_EXTENTS = 1 << 6,     /* ends the name of a list of sizes: shape */
    WORD_NUMBER = 1 << 7,      /* is part of the name of a number type: half, unsigned */
};

/* Describes an identifier. `last`, `any` and `all` are sets of word_kind bits. */
struct words {
    unsigned last; /* the kinds of the last word; a final "_t" does not count */
    unsigned any;  /* the kinds that some word has */
    unsigned all;  /* the kinds that every word has */
    unsigned count;
    bool generic; /* it has only filler and launch words */
};

struct words words_classify(struct span name);

bool words_is_number_type(struct span name, struct words words);

/* True for a word that looks like a hexadecimal hash, and not like a list of types: "f16f16f32". */
bool words_is_hash(struct span word);

/* True for a namespace that encodes a version, an architecture or a translation unit. */
bool words_is_build_detail(struct span scope);
