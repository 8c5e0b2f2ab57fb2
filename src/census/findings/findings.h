/* Finds the few things in a run that look worth changing, each with the numbers that say so. */
#pragma once

#include "census/load/model.h"

finding_list findings_of(const struct census *census);
finding_list memory_findings_of(const struct census *census);
void findings_free(finding_list *findings);
