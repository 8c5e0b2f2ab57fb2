/* Extends equal labels until they differ. It tries namespaces, then parameter types, then the first
 * words in which the full names differ, and at last a number. */
#include "names/distinguish.h"

#include "names/demangle.h"
#include "names/difference.h"
#include "names/label.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    DETAIL_ROUNDS = 3,
    ADDITIONS_MAX = 60, /* characters that may be added to one label */
};

struct entry {
    const char *symbol;
    char **slot;     /* the caller's label, which is replaced only at the end */
    char *label;     /* the extended label, or NULL while nothing was added */
    char *numbered;  /* the label with a number, if nothing else made it unique */
    char *demangled; /* set only for entries whose labels are equal */
    struct text scope;
    struct text parameters;
    struct text details;
};

static const char *label_of(const struct entry *entry)
{
    return entry->label ? entry->label : *entry->slot;
}

static int compare_labels(const void *a, const void *b)
{
    return strcmp(label_of(a), label_of(b));
}

/* Among equal labels, the one with no additions sorts first, since the first gets no number. */
static int compare_entries(const void *a, const void *b)
{
    const struct entry *x = a;
    const struct entry *y = b;
    int order = compare_labels(x, y);
    if (order == 0)
        order = (x->label != NULL) - (y->label != NULL);
    return order ? order : strcmp(x->symbol, y->symbol);
}

static size_t additions_width(const struct entry *entry)
{
    return entry->scope.length + entry->parameters.length +
           (entry->details.length > 0 ? entry->details.length + strlen(" []") : 0);
}

/* Rebuilds the label from its additions, leaving `spare` characters free. */
static bool rebuild_label(struct entry *entry, size_t spare)
{
    size_t limit = NAMES_LABEL_MAX - additions_width(entry) - spare;
    bool fits = strlen(*entry->slot) <= limit;
    char *core = fits ? strdup(*entry->slot) : names_label_within(entry->symbol, limit);
    if (!core)
        return false;
    struct text label = {0};
    text_add(&label, text_span(&entry->scope));
    text_add_string(&label, core);
    text_add(&label, text_span(&entry->parameters));
    if (entry->details.length > 0) {
        text_add_string(&label, " [");
        text_add(&label, text_span(&entry->details));
        text_add_string(&label, "]");
    }
    free(core);
    free(entry->label);
    entry->label = text_finish(&label);
    return entry->label && !entry->scope.failed && !entry->parameters.failed &&
           !entry->details.failed;
}

/* Stores the output of `describe` in each entry's text at offset `field`. Keeps it only if it
 * differs between the entries and is short enough. */
static bool add_if_different(struct entry *group, size_t count, size_t field,
                             void (*describe)(const char *, const char *, struct text *))
{
    bool differs = false;
    bool fits = true;
    const struct text *first = (const struct text *)((char *)group + field);
    for (size_t i = 0; i < count; i++) {
        struct text *text = (struct text *)((char *)&group[i] + field);
        text->length = 0;
        describe(group[i].symbol, *group[i].slot, text);
        differs |= !span_equal(text_span(first), text_span(text));
        fits &= additions_width(&group[i]) <= ADDITIONS_MAX;
    }
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        struct text *text = (struct text *)((char *)&group[i] + field);
        if (differs && fits)
            ok &= rebuild_label(&group[i], 0);
        else
            text->length = 0;
        ok &= !text->failed;
    }
    return ok;
}

static bool add_scopes(struct entry *group, size_t count)
{
    return add_if_different(group, count, offsetof(struct entry, scope), difference_scope);
}

static bool add_parameters(struct entry *group, size_t count)
{
    return add_if_different(group, count, offsetof(struct entry, parameters),
                            difference_parameters);
}

/* Adds the word that each demangled name has at the first position where the names differ. */
static bool add_details(struct entry *group, size_t count)
{
    size_t shared = (size_t)-1;
    for (size_t i = 0; i < count; i++) {
        if (!group[i].demangled)
            group[i].demangled = names_demangle(group[i].symbol);
        if (!group[i].demangled)
            return false;
        size_t length = 0;
        while (length < shared && group[i].demangled[length] &&
               group[i].demangled[length] == group->demangled[length])
            length++;
        shared = length;
    }
    for (size_t i = 0; i < count; i++) {
        struct entry *entry = &group[i];
        struct span detail = difference_at(entry->demangled, shared);
        if (detail.length == 0 || strcmp(entry->demangled, entry->symbol) == 0 ||
            additions_width(entry) + detail.length + strlen(" []") > ADDITIONS_MAX)
            continue;
        if (entry->details.length > 0)
            text_add_string(&entry->details, ", ");
        text_add(&entry->details, detail);
        if (!rebuild_label(entry, 0))
            return false;
    }
    return true;
}

static bool make_room_for_numbers(struct entry *group, size_t count)
{
    size_t spare = strlen(" #4294967295");
    for (size_t i = 0; i < count; i++)
        if (strlen(label_of(&group[i])) + spare > NAMES_LABEL_MAX &&
            !rebuild_label(&group[i], spare))
            return false;
    return true;
}

static size_t group_size(const struct entry *first, size_t remaining)
{
    size_t size = 1;
    while (size < remaining && compare_labels(first, first + size) == 0)
        size++;
    return size;
}

/* Applies `refine` to each run of equal labels, and leaves the entries sorted. */
static bool refine_groups(struct entry *entries, size_t count,
                          bool (*refine)(struct entry *, size_t))
{
    bool collided = false;
    for (size_t i = 0, size = 0; i < count; i += size) {
        size = group_size(&entries[i], count - i);
        collided |= size > 1;
        if (size > 1 && !refine(&entries[i], size))
            return false;
    }
    if (collided)
        qsort(entries, count, sizeof *entries, compare_entries);
    return true;
}

/* Gives each repeated label the next unused number. It must search, since a kernel's own name may
 * end in " #2". The `label` fields stay unchanged, so the entries stay sorted for bsearch. */
static bool add_numbers(struct entry *entries, size_t count)
{
    unsigned number = 1;
    for (struct entry *entry = entries + 1; entry < entries + count; entry++) {
        if (compare_labels(entry - 1, entry) != 0) {
            number = 1;
            continue;
        }
        struct entry candidate = {0};
        do {
            free(candidate.label);
            if (asprintf(&candidate.label, "%s #%u", label_of(entry), ++number) < 0)
                return false;
        } while (bsearch(&candidate, entries, count, sizeof *entries, compare_labels));
        entry->numbered = candidate.label;
    }
    return true;
}

static bool refine_all(struct entry *entries, size_t count)
{
    qsort(entries, count, sizeof *entries, compare_entries);
    bool ok =
        refine_groups(entries, count, add_scopes) && refine_groups(entries, count, add_parameters);
    for (int round = 0; ok && round < DETAIL_ROUNDS; round++)
        ok = refine_groups(entries, count, add_details);
    return ok && refine_groups(entries, count, make_room_for_numbers) &&
           add_numbers(entries, count);
}

bool names_distinguish(char **labels, const char *const *symbols, size_t count)
{
    if (count < 2)
        return true;
    struct entry *entries = calloc(count, sizeof *entries);
    if (!entries)
        return false;
    for (size_t i = 0; i < count; i++)
        entries[i] = (struct entry){.symbol = symbols[i], .slot = &labels[i]};

    bool ok = refine_all(entries, count);
    for (struct entry *entry = entries; entry < entries + count; entry++) {
        if (entry->numbered) {
            free(entry->label);
            entry->label = entry->numbered;
        }
        if (ok && entry->label) {
            free(*entry->slot);
            *entry->slot = entry->label;
        } else {
            free(entry->label);
        }
        free(entry->demangled);
        free(entry->scope.bytes);
        free(entry->parameters.bytes);
        free(entry->details.bytes);
    }
    free(entries);
    return ok;
}
