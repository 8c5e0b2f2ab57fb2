/* Declares the columns that every JSON document about a run starts with. */
#pragma once

#include "census/tables/table.h"

enum {
    JSON_SCHEMA = 1
};

/* clang-format off */

#define DOCUMENT_COLUMNS(X)                                                                        \
    X(schema, NULL, ID, IN_JSON, as_number(JSON_SCHEMA))                                           \
    X(exact, NULL, FLAG, IN_JSON, as_number(census->exact),                                        \
      .metric = "exact", .help = "1 unless some count is a lower bound.")                          \
    X(notes, NULL, LIST, IN_JSON, POINTERS(census->notes), .table = &text_table)

/* clang-format on */
