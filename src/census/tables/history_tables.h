/* Declares the tables of `kprof history`. */
#pragma once

#include "census/tables/table.h"

/* The one row of the first is the census itself. */
extern const struct table history_table, interval_table;
