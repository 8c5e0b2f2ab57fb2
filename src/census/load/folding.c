/* Folds the counters and ids in the names of ranges, marks and phases into "#".
 * The preload does so only once a part of a name has had many values. Here, where the counts are
 * known, the values from before that are folded too, and those that are frequent stay apart. */
#include "census/load/folding.h"

#include "names/name_parts.h"

enum {
    MOST_SINGLE_NUMBERS = 128, /* more than the layers of a model that runs one pass */
    MOST_SINGLE_WORDS = 32,    /* where numbers are folded, these are ids that have no digit */
    FREQUENT = 256             /* a value is frequent if it has one in so many entries */
};

struct name {
    const char *text;
    uint64_t entries;
    struct name_cursor cursor;
    struct name_part part;
    char *folded, *end;
    struct digest shape; /* like the cursor's path, but with every number left out */
    uint64_t id_entries; /* of all the ids that were folded with the last part; else 0 */
};

/* The values that follow one path of earlier parts. The arrays are for numbers and for words. */
struct branch {
    uint64_t values[2], repeated[2], ids, entries;
    bool was_folded; /* by the preload */
};

typedef VECTOR(struct name *) name_list;

static bool has_name(const struct trace_context *node)
{
    return node->kind == TRACE_CONTEXT_RANGE || node->kind == TRACE_CONTEXT_MARK ||
           (node->kind == TRACE_CONTEXT_PHASE && node->name);
}

static bool is_value(struct name_part part)
{
    return part.kind == PART_NUMBER || part.kind == PART_WORD;
}

static bool has_single_numbers(const struct branch *branch)
{
    return 2 * branch->repeated[PART_NUMBER] < branch->values[PART_NUMBER] &&
           (branch->values[PART_NUMBER] > MOST_SINGLE_NUMBERS || branch->ids > FEWEST_VALUES);
}

static bool is_crowded(const struct branch *branch, enum part_kind kind)
{
    uint64_t values = branch->values[kind];
    bool numbers_fold = has_single_numbers(branch) || branch->values[PART_NUMBER] > MOST_VALUES ||
                        (branch->was_folded && branch->values[PART_NUMBER] >= FEWEST_VALUES);
    if (kind == PART_NUMBER)
        return numbers_fold;
    return values + branch->was_folded > MOST_VALUES ||
           (numbers_fold && values > MOST_SINGLE_WORDS && 2 * branch->repeated[kind] < values);
}

static struct digest value_after(struct digest path, struct name_part part)
{
    return digest_of(part.text.start, part.text.length, path.high);
}

static void count_part(struct index *branches, struct index *entries, struct digest path,
                       const struct name *name)
{
    union index_value *slot = SLOT(branches, path);
    struct branch *branch = slot->pointer = slot->pointer ? slot->pointer : NEW(struct branch);
    add_to(&branch->entries, name->entries);
    branch->was_folded |= name->part.kind == PART_FOLDED;
    if (!is_value(name->part))
        return;
    uint64_t *count = &SLOT(entries, value_after(path, name->part))->number;
    uint64_t before = *count;
    add_to(count, name->entries);
    branch->values[name->part.kind] += !before;
    branch->repeated[name->part.kind] += before < 2 && *count >= 2;
    branch->ids +=
        !before && name->part.kind == PART_NUMBER && name->part.text.length >= SHORTEST_ID;
}

/* An id in base64 has these inside it and at its ends, so it is split into several parts. */
static size_t id_signs_at_end(struct span text)
{
    size_t count = 0;
    while (count < text.length && strchr("-_+/=", text.start[text.length - 1 - count]))
        count++;
    return count;
}

/* Whether the part continues the id that was just folded. Its end may repeat by chance. */
static bool continues_id(const struct name *name, uint64_t count)
{
    struct name_part part = name->part;
    bool is_short_word = is_value(part) && part.text.length <= 2 && !is_digit(*part.text.start);
    return name->id_entries && id_signs_at_end(part.before) == part.before.length &&
           part.kind != PART_COUNTER &&
           (count < FEWEST_VALUES || count < name->id_entries / (is_short_word ? 16 : FREQUENT));
}

/* All parts of one id become one fold sign. */
static void take_part(struct name *name, bool folds, const struct branch *branch, uint64_t count)
{
    struct name_part part = name->part;
    struct digest path = name->cursor.path;
    if (continues_id(name, count)) {
        name_take_part(&name->cursor, part, true, name->end);
        name->cursor.path = path;
    } else {
        bool is_id = (folds && is_value(part)) || part.kind == PART_FOLDED;
        size_t signs = is_id ? id_signs_at_end(part.before) : 0;
        /* One sign stays between a word and the id. */
        part.before.length -= signs - (signs && signs == part.before.length);
        name->end = name_take_part(&name->cursor, part, folds, name->end);
        name->id_entries = is_id ? branch->entries : 0;
        if (part.kind != PART_COUNTER)
            name->shape = part.kind == PART_WORD && !folds
                              ? digest_of(part.text.start, part.text.length, name->shape.high)
                              : digest_of_number(name->shape.high);
    }
    *name->end = '\0';
}

/* Moves each name past its next part, and drops the names that have ended from the list. */
static void fold_next_parts(struct reader *reader, name_list *names)
{
    struct index branches = {0};
    struct index entries = {0};
    vector_each(name, names) {
        (*name)->part = name_next_part(&(*name)->cursor);
        count_part(&branches, &entries, (*name)->cursor.path, *name);
        count_part(&branches, &entries, (*name)->shape, *name);
    }
    size_t left = 0;
    vector_each(each, names) {
        struct name *name = *each;
        const struct branch *branch = index_pointer(&branches, name->cursor.path);
        uint64_t count = index_number(&entries, value_after(name->cursor.path, name->part));
        bool is_frequent = count >= 2 && count >= branch->entries / FREQUENT;
        /* In "step 3 request 9917", each step has few requests, but together they are many. */
        bool are_ids = name->part.kind == PART_NUMBER &&
                       has_single_numbers(index_pointer(&branches, name->shape));
        bool folds = is_value(name->part)
                         ? !is_frequent && (are_ids || is_crowded(branch, name->part.kind))
                         : name->part.kind == PART_COUNTER;
        reader->preload_folded_names |= folds && branch->was_folded && is_value(name->part);
        take_part(name, folds, branch, count);
        if (name->part.kind != PART_END)
            names->items[left++] = name;
    }
    names->count = left;
    index_free_with_values(&branches);
    index_free(&entries);
}

/* Equal names of one kind are one struct name, wherever they are in the tree. */
static struct name *name_of(struct reader *reader, struct index *known, name_list *names,
                            const struct trace_context *node)
{
    const char *text = reader_name(reader, node->name);
    union index_value *slot = SLOT(known, digest_of((const void *)&text, sizeof text, node->kind));
    if (!slot->pointer) {
        struct name *name = slot->pointer = *APPEND(names) = NEW(struct name);
        *name = (struct name){text, .cursor = name_cursor_at(span_of(text), node->kind),
                              .shape = digest_of_number(~(uint64_t)node->kind)};
        name->folded = name->end = must(calloc(name->cursor.rest.length + 2, 1));
    }
    return slot->pointer;
}

void fold_names(struct reader *reader)
{
    const struct trace *trace = &reader->trace;
    struct census *census = reader->census;
    struct index known = {0};
    name_list names = {0};
    trace_each(ref, trace, TRACE_COUNTERS) {
        const struct trace_counters *block = trace_body(trace, ref, TRACE_COUNTERS);
        for (const struct trace_cell *cell = block->cells; cell < block->cells + block->count;
             cell++) {
            const struct trace_context *node = cell->outcome == TRACE_ENTERED
                                                   ? trace_body(trace, cell->subject, TRACE_CONTEXT)
                                                   : NULL;
            if (node && has_name(node))
                add_to(&name_of(reader, &known, &names, node)->entries, cell->count);
        }
    }
    /* A trace does not count how often a phase began, so each counts as once. */
    trace_each(ref, trace, TRACE_CONTEXT) {
        const struct trace_context *node = trace_body(trace, ref, TRACE_CONTEXT);
        struct name *name = has_name(node) ? name_of(reader, &known, &names, node) : NULL;
        if (name && !name->entries)
            name->entries = 1;
    }
    while (names.count && reader_spend(reader, 2 * LOOKUP_STEPS * names.count))
        fold_next_parts(reader, &names);

    trace_each(ref, trace, TRACE_CONTEXT) {
        const struct trace_context *node = trace_body(trace, ref, TRACE_CONTEXT);
        struct name *name = has_name(node) ? name_of(reader, &known, &names, node) : NULL;
        if (name && name->folded) {
            const char *folded = text_pool_take(&census->texts, name->folded);
            if (folded != name->text)
                SLOT(&census->scratch->folded_names, digest_of(name->text, strlen(name->text), 0))
                    ->pointer = (void *)folded;
            name->text = folded;
            name->folded = NULL;
        }
        if (name)
            memo_of(reader, node)->name = name->text;
    }
    free((void *)names.items);
    index_free_with_values(&known);
}

char *key_as_folded(const struct census *census, const char *key)
{
    struct text text = {0};
    for (const char *start = key;; start++) {
        /* A name may have slashes in it, so we try the longest piece first. */
        const char *end = start + strnlen(start, LONGEST_NAME);
        const char *folded = NULL;
        while (!(folded = index_pointer(&census->scratch->folded_names,
                                        digest_of(start, end - start, 0))) &&
               memrchr(start, '/', end - start))
            end = memrchr(start, '/', end - start);
        text_add(&text, folded ? span_of(folded) : span_between(start, end));
        start = end;
        if (!*start)
            return must(text_finish(&text));
        text_add(&text, (struct span){start, 1});
    }
}
