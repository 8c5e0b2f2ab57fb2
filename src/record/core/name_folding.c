/* Folds the counters and ids in the names of ranges, marks and phases, so that the trace stays
 * small. The names form a tree of parts. Where a part has had too many values, new values become
 * "#". The reader then folds the earlier values too, unless they are frequent
 * (census/load/folding.c). */
#include "record/core/name_folding.h"

#include "record/core/budget.h"
#include "record/core/define.h"

enum {
    MOST_PARTS = 1 << 17,
    MANY_VALUES = 128,
    /* These are in the units of growth_so_far. */
    GROWTH_OF_A_FULL_TRACE = 1024,
    DETAIL_PER_GROWTH = 128,
    TOO_MUCH_GROWTH = 256,
};

/* A part in the tree, with the counts of the numbers and the words that have followed it. */
union part_node {
    uint64_t bits;
    struct {
        uint64_t numbers : 10, words : 12, repeated : 10;
        uint64_t has_come_twice : 1, exists : 1;
        uint64_t growth_at_first : 30;
    };
};

TABLE static struct index tree;

static struct budget frequent_values = {.step = 32};

void name_folding_after_fork(void)
{
    index_forget(&tree);
    frequent_values.used = 0;
}

static uint64_t growth_so_far(void)
{
    return detail_so_far() / DETAIL_PER_GROWTH +
           (uint64_t)(record_fullness() * GROWTH_OF_A_FULL_TRACE);
}

/* Each value has its own copy of all ranges, stacks and counters inside it. So if the trace has
 * grown much while the values came, and they do not repeat, we do not wait for MOST_VALUES. */
static bool is_crowded(union part_node parent, struct name_part part, bool follows_number)
{
    enum part_kind kind = part.kind;
    uint64_t values = kind == PART_WORD ? parent.words : parent.numbers;
    uint64_t now = growth_so_far();
    uint64_t growth = now > parent.growth_at_first ? now - parent.growth_at_first : 0;
    /* Only numbers below other numbers can fill the tree. New kinds of names keep some room. */
    size_t room = kind == PART_NUMBER && follows_number ? MOST_PARTS : MOST_PARTS / 2 * 3;
    if (values >= (kind == PART_WORD ? MOST_WORDS : MOST_VALUES) || tree.count >= room)
        return true;
    if (kind == PART_WORD)
        return values >= MOST_VALUES &&
               (parent.numbers >= MANY_VALUES || growth >= TOO_MUCH_GROWTH);
    if (values < FEWEST_VALUES)
        return false;
    bool are_single = 2 * parent.repeated < values;
    if (are_single && values >= MANY_VALUES && part.text.length >= SHORTEST_ID)
        return true;
    return growth >= (are_single              ? TOO_MUCH_GROWTH
                      : values >= MANY_VALUES ? 2 * TOO_MUCH_GROWTH
                                              : UINT64_MAX);
}

static bool has_room_for_frequent_values(void)
{
    return tree.count < 2 * MOST_PARTS && record_fullness() < 0.25;
}

/* Counts the part in the tree, and returns whether it is kept. */
static bool keep_part(const struct name_cursor *cursor, struct name_part part, bool follows_number,
                      bool *is_settled)
{
    struct digest path = name_path_with(cursor, part);
    union part_node node = {index_number(&tree, path)};
    if (node.has_come_twice)
        return true;
    union part_node parent = {index_number(&tree, cursor->path)};
    if (node.exists) {
        node.has_come_twice = true;
        parent.repeated += part.kind == PART_NUMBER && parent.repeated < MOST_VALUES;
    } else if (is_crowded(parent, part, follows_number) &&
               !(has_room_for_frequent_values() && budget_admits(&frequent_values, path, 1))) {
        return false;
    } else {
        *is_settled = false;
        node.exists = true;
        if (!parent.numbers && (part.kind == PART_NUMBER || !parent.words))
            parent.growth_at_first = growth_so_far();
        parent.numbers += part.kind == PART_NUMBER && parent.numbers < MOST_VALUES;
        parent.words += part.kind == PART_WORD && parent.words < MOST_WORDS;
        detail_add(1);
    }
    remember_number(&tree, path, node.bits);
    remember_number(&tree, cursor->path, parent.bits);
    return true;
}

struct span name_fold(const char *name, uint32_t kind, bool *is_settled)
{
    static char folded[LONGEST_NAME + 1];
    char *end = folded;
    struct name_cursor cursor =
        name_cursor_at((struct span){name, strnlen(name, LONGEST_NAME)}, kind);
    *is_settled = true;
    bool follows_number = false;
    for (struct name_part part = {0}; part.kind != PART_END;) {
        part = name_next_part(&cursor);
        bool is_value = part.kind == PART_NUMBER || part.kind == PART_WORD;
        bool folds = is_value ? !keep_part(&cursor, part, follows_number, is_settled)
                              : part.kind == PART_COUNTER;
        *is_settled &= !folds;
        follows_number |= part.kind == PART_NUMBER && !folds;
        end = name_take_part(&cursor, part, folds, end);
    }
    *end = '\0';
    return span_between(folded, end);
}
