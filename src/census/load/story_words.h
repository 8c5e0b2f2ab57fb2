/* Writes the sentences on one process's trouble. */
#pragma once

#include "census/load/model.h"

/* The ledger of the last failed allocation that the process did not recover from, or NULL. */
const struct ledger *unrecovered_ledger(const struct process *process);

/* The rest are malloc'd. */

/* Sentences on the ledger's last failed allocation, and on who held its memory then. */
char *failure_text(const struct ledger *ledger);
/* Sentences on a process that is not healthy. They follow its name and a colon. */
char *process_story(const struct process *process);
