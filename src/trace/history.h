/* Says which words of a trace the history follows, and how their growth is written. */
#pragma once

#include "base/vector.h"
#include "trace/format.h"

#include <stdbool.h>

/* `slot` is a small number that stays the same for this word of its record. */
typedef void counted_word_visitor(void *data, const uint64_t *word, size_t slot, bool is_double);

/* Visits a record's counters in order of address. Returns how many slots it has; with no visitor it
 * does only that. */
size_t counted_words(uint32_t kind, const void *body, counted_word_visitor *visit, void *data);

/* How much one word grew. For a double it is the difference of the bits, modulo 2^64. */
struct growth {
    uint64_t word; /* its offset in the trace, in words */
    uint64_t amount;
};

/* Growths in order of word, as pairs of LEB128 numbers: the step from the last word, and the
 * amount. Initialise it to zero, and free its `bytes`. */
struct growth_list {
    VECTOR(uint8_t) bytes;
    uint64_t last_word;
    bool is_out_of_memory;
};

void growth_append(struct growth_list *list, struct growth growth);

/* Initialise `at` and `end`, and leave the rest zero. */
struct growth_cursor {
    const uint8_t *at, *end;
    struct growth growth;
};

/* Reads the next pair into `growth`. Returns false at the end, or where the bytes are damaged. */
bool growth_next(struct growth_cursor *cursor);

static inline struct growth_cursor growth_cursor_of(const struct growth_list *list)
{
    const uint8_t *bytes = list->bytes.items;
    return (struct growth_cursor){bytes, .end = bytes ? bytes + list->bytes.count : NULL};
}

/* Appends the bytes of one block of an interval. */
void growth_append_block(struct growth_list *list, const struct trace_history_block *block);
