/* Declares the table whose rows are struct finding. */
#pragma once

#include "census/tables/table.h"

extern const struct table finding_table;
