/* Mutates traces for libFuzzer. Most changes are made in place, because moving one byte breaks
 * every ref after it. */
#include "../unit/core/seeded.h"
#include "trace/format.h"

#include <string.h>

#define EXPORTED __attribute__((visibility("default")))

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t most); /* NOLINT */

static uint32_t word_at(const uint8_t *data, size_t offset)
{
    uint32_t word;
    memcpy(&word, data + offset, sizeof word);
    return word;
}

/* The offset of one of the first trace's records. */
static size_t any_record(const uint8_t *data, size_t size, uint64_t *state)
{
    size_t chosen = 0;
    size_t met = 0;
    for (size_t at = sizeof(struct trace_header);
         at + sizeof(struct trace_record) <= size && word_at(data, at); at += word_at(data, at))
        if (pick_below(state, ++met) == 0)
            chosen = at;
    return chosen;
}

static uint32_t any_word(const uint8_t *data, size_t size, uint64_t *state)
{
    switch (pick_below(state, 5)) {
    case 0:
        return pick_below(state, 28);
    case 1:
        return UINT32_MAX >> pick_below(state, 3);
    case 2:
        return word_at(data, 4 * pick_below(state, size / 4));
    default:
        return any_record(data, size, state) / TRACE_ALIGN;
    }
}

/* NOLINTNEXTLINE */
EXPORTED size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    uint64_t state = seed;
    size_t way = pick_below(&state, 8);
    if (size < sizeof(struct trace_header) || way == 0)
        return LLVMFuzzerMutate(data, size, most);
    if (way == 1) {
        data[size - 1 - pick_below(&state, 3)] = pick_below(&state, 256);
        return size;
    }
    size_t at = way == 2 ? 4 * pick_below(&state, size / 4)
                         : any_record(data, size, &state) + 4 * (1 + pick_below(&state, 24));
    uint32_t word = any_word(data, size, &state);
    if (way == 3 && at + 16 <= size)
        LLVMFuzzerMutate(data + at, 16, 16);
    else if (at + sizeof word <= size)
        memcpy(data + at, &word, sizeof word);
    return size;
}
