/* The ledger's rows. */
#pragma once

#include "census/waste.h"

/* A row of the ledger: one of the two. */
struct entry {
    const struct event *event;
    const struct build *build;
    const struct load *load;
};

typedef VECTOR(struct entry) entry_list;

void print_ledger_json(const struct census *census, const entry_list *entries, size_t shown,
                       const struct waste *waste);
