/* Declares the tables of NCCL's collectives, and of the ranks that are behind. */
#pragma once

#include "census/tables/table.h"

/* Their rows are struct collective_total and struct lag. */
extern const struct table collective_table, lag_table;
