/* Defines the table whose rows are struct finding. */
#include "census/tables/finding_table.h"

/* clang-format off */

#define FINDING_COLUMNS(X)                                                                         \
    X(kind, NULL, WORDS, IN_JSON, as_text(it->kind))                                               \
    X(evidence, NULL, WORDS, IN_JSON, as_text(it->evidence))                                       \
    X(place, NULL, WORDS, IN_JSON, as_text(it->place))                                             \
    X(advice, NULL, WORDS, IN_JSON, as_text(it->advice))                                           \
    X(at_stake_ns, NULL, NS, IN_JSON, as_count(it->ns))                                            \
    X(share, NULL, FRACTION, IN_JSON, as_real(it->share))                                          \
    X(measured, NULL, FLAG, IN_JSON, as_number(it->is_measured))
DEFINE_TABLE(finding_table, struct finding, FINDING_COLUMNS);
