/* Splits the name of a range, mark or phase into parts, each of which may be folded into "#".
 * The preload and the reader both fold names, and must agree on the parts. */
#pragma once

#include "base/index.h"
#include "base/span.h"

#define FOLD_SIGN '#'

enum {
    LONGEST_NAME = 1024,
    SHORTEST_ID = 8,
    MOST_VALUES = 512, /* of one part, after the same earlier parts */
    MOST_WORDS = 2048, /* the same for words that repeat, such as the names of operators */
    FEWEST_VALUES = 8  /* a part with fewer values is never folded */
};

enum part_kind {
    PART_NUMBER, /* a number or an id */
    PART_WORD,
    PART_COUNTER, /* such as ", op_id = 7", which PyTorch's emit_nvtx() adds; it is left out */
    PART_FOLDED,  /* the fold sign itself */
    PART_END
};

/* Stands between two parts of a name. */
struct name_cursor {
    struct span rest;
    struct digest path; /* of the earlier parts, as they were kept or folded */
    bool has_counters;
};

struct name_part {
    enum part_kind kind;
    struct span before, text; /* the punctuation before it, and the part itself */
};

/* Names with different seeds are folded independently. */
struct name_cursor name_cursor_at(struct span name, uint64_t seed);
struct name_part name_next_part(const struct name_cursor *cursor);
/* Returns the number of letters and digits at the start of `rest`. */
size_t name_run_length(struct span rest);
bool name_is_hex(struct span text);
/* Returns the path that the cursor would have after keeping `part`. */
struct digest name_path_with(const struct name_cursor *cursor, struct name_part part);
/* Moves past `part`, and appends it or the fold sign to `out`. Returns the new end of `out`, which
 * never grows longer than the name. */
char *name_take_part(struct name_cursor *cursor, struct name_part part, bool folds, char *out);
