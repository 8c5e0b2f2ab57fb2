/* Defines the tables of NCCL's collectives, and of the ranks that are behind. */
#include "census/tables/collective_tables.h"

#include <inttypes.h>

/* It is text, since JSON's integers do not hold 64 bits. */
static struct value id_text(uint64_t id, const struct view *view)
{
    return id ? take_text(text_format("0x%" PRIx64, id))
              : as_text(is_for_people(view) ? "other" : NULL);
}

DEFINE_ROW_TEST(was_issued, struct collective_total, it->count)

/* clang-format off */

#define COLLECTIVE_COLUMNS(X)                                                                      \
    X(communicator, "COMMUNICATOR", WORDS, IN_JSON, id_text(it->communicator, view),               \
      .merge = MERGE_IDENTITY)                                                                     \
    X(size, "RANKS", COUNT, IN_JSON, unless_zero(it->size))                                        \
    X(name, "NCCL CALL (SUM OF ALL RANKS)", WORDS, IN_JSON, as_text(it->name),                     \
      .merge = MERGE_IDENTITY)                                                                     \
    X(processes, NULL, COUNT, IN_JSON, as_count(it->processes))                                    \
    X(count, "CALLS", COUNT, IN_JSON, FIELD(it->count), .merge = MERGE_SUM)                        \
    X(bytes, "BYTES", BYTES, IN_JSON, FIELD(it->bytes), .merge = MERGE_SUM)
DEFINE_TABLE(collective_table, struct collective_total, COLLECTIVE_COLUMNS, .is_listed = was_issued,
    .top_applies_to = IN_TEXT, .text_layout = "count bytes size communicator name");

#define LAG_PROCESS_COLUMNS(X)                                                                     \
    X(rank, NULL, ID, IN_JSON, known_if(it->record.rank >= 0, as_number(it->record.rank)))         \
    X(pid, NULL, ID, IN_JSON, as_number(it->record.pid))                                           \
    X(host, NULL, WORDS, IN_JSON, as_text(it->machine))
DEFINE_TABLE(lag_process_table, struct process, LAG_PROCESS_COLUMNS);

#define ISSUED_COLUMNS(X)                                                                          \
    X(name, NULL, WORDS, IN_JSON, as_text(it->name))                                               \
    X(bytes, NULL, BYTES, IN_JSON, known_if(it->name, as_count(it->bytes)))                        \
    X(line, NULL, WORDS, IN_JSON, as_text(it->line))
DEFINE_TABLE(issued_table, struct collective, ISSUED_COLUMNS);

#define MISMATCH_COLUMNS(X)                                                                        \
    X(number, NULL, COUNT, IN_JSON, as_count(it->number))                                          \
    X(behind, NULL, OBJECT, IN_JSON, as_object(&it->behind), .table = &issued_table)               \
    X(ahead, NULL, OBJECT, IN_JSON, as_object(&it->ahead), .table = &issued_table)                 \
    X(skipped, NULL, FLAG, IN_JSON, as_number(it->is_skip))
DEFINE_TABLE(mismatch_table, struct mismatch, MISMATCH_COLUMNS);

#define LAG_COLUMNS(X)                                                                             \
    X(communicator, NULL, WORDS, IN_JSON, id_text(it->communicator, view))                         \
    X(size, NULL, COUNT, IN_JSON, known_if(it->size > 0, as_number(it->size)))                     \
    X(behind, NULL, LIST, IN_JSON, POINTERS(it->behind), .table = &lag_process_table)              \
    X(ahead, NULL, LIST, IN_JSON, POINTERS(it->ahead), .table = &lag_process_table)                \
    X(issued, NULL, COUNT, IN_JSON, as_count(it->issued))                                          \
    X(most_issued, NULL, COUNT, IN_JSON, as_count(it->most_issued))                                \
    ISSUED_COLUMNS(X)                                                                              \
    X(since_ns, NULL, NS, IN_JSON, unless_zero(it->since_ns))                                      \
    X(latest_ns, NULL, NS, IN_JSON, unless_zero(it->latest_ns))                                    \
    X(ended, NULL, FLAG, IN_JSON, as_number(it->has_ended))                                        \
    X(level, NULL, FLAG, IN_JSON, as_number(it->is_level))                                         \
    X(mismatch, NULL, OBJECT, IN_JSON,                                                             \
      known_if(it->mismatch.behind.name, as_object(&it->mismatch)), .table = &mismatch_table)
DEFINE_TABLE(lag_table, struct lag, LAG_COLUMNS);
