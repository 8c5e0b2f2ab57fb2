// Judges an identifier by the words in it.
#pragma once

#include "base/span.h"

enum word_kind {
    WORD_FILLER = 1 << 0,    // says nothing anywhere: kernel, impl
    WORD_LAUNCH = 1 << 1,    // says only that something is run: parallel, apply
    WORD_OPERATION = 1 << 2, // ends the name of a callable: functor, op
    WORD_CARRIER = 1 << 3,   // ends the name of a type that matters only for its contents: iterator
    WORD_PLUMBING = 1 << 4,  // ends the name of a type whose contents do not matter either
    WORD_SETTINGS = 1 << 5,  // ends the name of a bundle of settings: traits, policy
    WORD_SHAPE = 1 << 6,     // ends the name of a list of extents
    WORD_NUMBER = 1 << 7,    // is part of the name of a number type: half, unsigned
};

// Sets of word_kind.
struct words {
    unsigned last; // a closing "_t" does not count
    unsigned any;
    unsigned all; // the kinds that every word has
    unsigned count;
    bool generic; // nothing but filler and launch words
};

struct words words_classify(struct span name);

bool words_name_number_type(struct span name, struct words words);

bool words_is_hash(struct span word);

// True for a namespace that encodes a version, an architecture or a translation unit.
bool words_is_build_detail(struct span scope);
