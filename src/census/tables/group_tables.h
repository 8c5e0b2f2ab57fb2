/* Declares the tables of --by: its groups, the marks of --by range, and the ranks of --by rank. */
#pragma once

#include "census/tables/table.h"

extern const struct table group_table, mark_table, rank_table;
