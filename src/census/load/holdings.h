/* Adds up the holders of memory by one key. */
#pragma once

#include "census/load/model.h"

struct holding {
    const char *key;
    const char *library; /* of its largest holder */
    struct held device, pinned;
    uint64_t largest_bytes;
    struct held of_ledger; /* working state */
};

typedef VECTOR(struct holding) holding_list;

/* For both, the caller frees `items`. The first has the largest peak first, and the second what
 * was largest at the ledger's failed allocation. */
holding_list holdings_of(const struct census *census, enum memory_key key);
holding_list holdings_at_failure(const struct ledger *ledger, enum memory_key key);

/* The line where any holder has one, and else the library. */
enum memory_key usual_memory_key(const struct ledger *ledger);
enum memory_key usual_memory_key_of_run(const struct census *census);
