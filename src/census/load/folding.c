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
    uint32_t kind;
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
    uint64_t id_lengths; /* a bit for each length of an id that has letters past f */
    bool was_folded;     /* by the preload */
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
    bool are_single = 2 * branch->repeated[kind] < values;
    return values > MOST_WORDS || (numbers_fold && are_single && values > MOST_SINGLE_WORDS) ||
           (values >= MOST_VALUES && (are_single || numbers_fold || branch->was_folded));
}

static uint64_t length_bit(const struct name *name)
{
    size_t length =
        name_run_length(span_between(name->part.text.start, span_end(name->cursor.rest)));
    return length >= SHORTEST_ID && length < 64 ? UINT64_C(1) << length : 0;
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
    if (name->part.kind == PART_NUMBER && !is_digit(*name->part.text.start) &&
        !name_is_hex((struct span){name->part.text.start, name_run_length(name->part.text)}))
        branch->id_lengths |= length_bit(name);
}

/* "reqf9609210" looks like the word "reqf" and a counter. It is "req" and a hex id if the other
 * names have that word much more often. */
static void shorten_to_prefix(struct name *name, const struct index *entries)
{
    struct name_part part = name->part;
    struct digest path = name->cursor.path;
    size_t length = name_run_length(span_between(part.text.start, span_end(name->cursor.rest)));
    uint64_t count = index_number(entries, value_after(path, part));
    while (part.kind == PART_WORD && part.text.length > 1 &&
           name->part.text.length - part.text.length < 4 * SHORTEST_ID &&
           name_is_hex((struct span){span_end(part.text) - 1, 1})) {
        part.text.length--;
        if (length - part.text.length >= SHORTEST_ID &&
            index_number(entries, value_after(path, part)) / FEWEST_VALUES >= count) {
            name->part = part;
            return;
        }
    }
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

/* Moves each name past its next part, and drops the names that have ended from the list. Returns
 * whether it folded a value at a place where the preload had folded others. */
static bool fold_next_parts(name_list *names)
{
    bool preload_folded = false;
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
        shorten_to_prefix(name, &entries);
        const struct branch *branch = index_pointer(&branches, name->cursor.path);
        uint64_t count = index_number(&entries, value_after(name->cursor.path, name->part));
        /* Among hundreds of numbers, some come twice by chance. */
        bool is_frequent = count >= (name->part.kind == PART_NUMBER ? FEWEST_VALUES : 2) &&
                           count >= branch->entries / FREQUENT;
        /* In "step 3 request 9917", each step has few requests, but together they are many. */
        bool are_ids =
            name->part.kind == PART_NUMBER
                ? has_single_numbers(index_pointer(&branches, name->shape))
                : branch->id_lengths & length_bit(name) && is_crowded(branch, PART_NUMBER);
        bool folds = is_value(name->part)
                         ? !is_frequent && (are_ids || is_crowded(branch, name->part.kind))
                         : name->part.kind == PART_COUNTER;
        preload_folded |= folds && branch->was_folded && is_value(name->part);
        take_part(name, folds, branch, count);
        if (name->part.kind != PART_END)
            names->items[left++] = name;
    }
    names->count = left;
    index_free_with_values(&branches);
    index_free(&entries);
    return preload_folded;
}

/* Equal names of one kind are one struct name, wherever they are in the tree. */
struct name_set {
    struct index known;
    name_list all;
};

static struct digest key_of(const char *text, uint32_t kind)
{
    return digest_of((const void *)&text, sizeof text, kind);
}

static struct name *name_of(struct name_set *set, const char *text, uint32_t kind)
{
    union index_value *slot = SLOT(&set->known, key_of(text, kind));
    if (!slot->pointer) {
        struct name *name = slot->pointer = *APPEND(&set->all) = NEW(struct name);
        *name = (struct name){text, kind, .cursor = name_cursor_at(span_of(text), kind),
                              .shape = digest_of_number(~(uint64_t)kind)};
        name->folded = name->end = must(calloc(name->cursor.rest.length + 2, 1));
    }
    return slot->pointer;
}

static void name_set_free(struct name_set *set)
{
    vector_each(name, &set->all)
        free((*name)->folded);
    free((void *)set->all.items);
    index_free_with_values(&set->known);
}

static struct name_set names_in(struct reader *reader)
{
    const struct trace *trace = &reader->trace;
    struct name_set set = {0};
    trace_each(ref, trace, TRACE_COUNTERS) {
        const struct trace_counters *block = trace_body(trace, ref, TRACE_COUNTERS);
        for (const struct trace_cell *cell = block->cells; cell < block->cells + block->count;
             cell++) {
            const struct trace_context *node = cell->outcome == TRACE_ENTERED
                                                   ? trace_body(trace, cell->subject, TRACE_CONTEXT)
                                                   : NULL;
            if (node && has_name(node))
                add_to(&name_of(&set, reader_name(reader, node->name), node->kind)->entries,
                       cell->count);
        }
    }
    /* A trace does not count how often a phase began, so each counts as once. */
    trace_each(ref, trace, TRACE_CONTEXT) {
        const struct trace_context *node = trace_body(trace, ref, TRACE_CONTEXT);
        struct name *name =
            has_name(node) ? name_of(&set, reader_name(reader, node->name), node->kind) : NULL;
        if (name && !name->entries)
            name->entries = 1;
    }
    return set;
}

/* `reader` limits the work, and may be NULL. */
static void fold_set(struct name_set *set, struct reader *reader)
{
    name_list left = {0};
    vector_each(name, &set->all)
        *APPEND(&left) = *name;
    while (left.count && (!reader || reader_spend(reader, 2 * LOOKUP_STEPS * left.count)))
        if (fold_next_parts(&left) && reader)
            reader->preload_folded_names = true;
    free((void *)left.items);
}

/* Folds the names of all traces together, so that a worker with few requests leaves no rows of its
 * own. A step that each rank runs once still counts as once. */
static void fold_across_traces(struct census *census)
{
    struct scratch *scratch = census->scratch;
    struct name_set shared = {0};
    for (size_t i = 0; i < scratch->path_count; i++) {
        struct reader reader = {.census = census};
        if (reader_open(&reader, scratch->paths[i]))
            continue;
        struct name_set own = names_in(&reader);
        vector_each(each, &own.all) {
            struct name *name = name_of(&shared, (*each)->text, (*each)->kind);
            name->entries = (*each)->entries > name->entries ? (*each)->entries : name->entries;
        }
        name_set_free(&own);
        reader_close(&reader);
    }
    fold_set(&shared, NULL);
    vector_each(name, &shared.all) {
        SLOT(&scratch->shared_names, key_of((*name)->text, (*name)->kind))->pointer =
            (void *)text_pool_take(&census->texts, (*name)->folded);
        (*name)->folded = NULL;
    }
    name_set_free(&shared);
}

void fold_names(struct reader *reader)
{
    const struct trace *trace = &reader->trace;
    struct census *census = reader->census;
    struct scratch *scratch = census->scratch;
    struct name_set set = names_in(reader);
    fold_set(&set, reader);
    if (set.all.count && scratch->path_count > 1 && !scratch->shared_names.count)
        fold_across_traces(census);

    trace_each(ref, trace, TRACE_CONTEXT) {
        const struct trace_context *node = trace_body(trace, ref, TRACE_CONTEXT);
        struct name *name =
            has_name(node) ? name_of(&set, reader_name(reader, node->name), node->kind) : NULL;
        if (name && name->folded) {
            const char *own = text_pool_take(&census->texts, name->folded);
            /* A running process may have written the name after the first reading. */
            const char *folded =
                index_pointer(&scratch->shared_names, key_of(name->text, name->kind)) ?: own;
            if (folded != name->text)
                SLOT(&scratch->folded_names, digest_of(name->text, strlen(name->text), 0))
                    ->pointer = (void *)folded;
            name->text = folded;
            name->folded = NULL;
        }
        if (name)
            memo_of(reader, node)->name = name->text;
    }
    name_set_free(&set);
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
