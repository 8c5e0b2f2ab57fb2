/* Declares the tables of `kprof memory`. */
#pragma once

#include "census/load/holdings.h"
#include "census/tables/table.h"

/* The one row of `memory_table`. */
struct memory_report {
    const char *by;
    holding_list groups;
    VECTOR(const struct ledger *) failures;
    finding_list findings;
};

/* The rows of the others are struct holding, device_memory, ledger and memory_totals. */
extern const struct table memory_table, holding_table, device_memory_table, failed_allocation_table,
    memory_totals_table;
