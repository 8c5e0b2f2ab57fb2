/* Declares the tables of facts: what each kernel and operation did, by every dimension at once. */
#pragma once

#include "census/tables/table.h"

extern const struct table kernel_fact_table, operation_fact_table;
