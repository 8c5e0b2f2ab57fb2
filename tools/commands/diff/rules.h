/* Parses the rules of --fail-on, and explains their verdicts. */
#pragma once

#include "census/findings/gate.h"

/* Keeps pointers into `list`. Ends the program on a bad rule. */
void rules_parse(struct gate *gate, char *list);
/* Malloc'd: why it passed, failed or is undecided. */
char *rule_reason(const struct gate *gate, enum rule_kind kind,
                  const struct comparison *comparison);
