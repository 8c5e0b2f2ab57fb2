/* Declares two small tables that have every kind of column, for the tests of formats and snapshots.
 */
#pragma once

#include "census/tables/table.h"

struct item {
    const char *name;
    uint64_t sold, ns, colours;
    uint32_t bytes;
};

struct shop {
    uint64_t visits;
    VECTOR(struct item) items;
};

extern const struct table item_table, shop_table;

#define SHOP(visits, ...)                         \
    ((struct shop){visits,                        \
                   {(struct item[]){__VA_ARGS__}, \
                    .count = sizeof(struct item[]){__VA_ARGS__} / sizeof(struct item)}})
