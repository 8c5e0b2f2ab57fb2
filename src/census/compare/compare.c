#include "census/compare/compare.h"

#include "census/compare/subtract.h"
#include "census/internal.h"
#include "names/distinguish.h"
#include "names/identity.h"
#include "names/label.h"

enum status change_status(const struct change *change)
{
    int64_t growth = growth_of(change->counts);
    if (growth > 0)
        return change->counts[OLD] ? STATUS_MORE : STATUS_NEW;
    if (growth < 0)
        return change->counts[NEW] ? STATUS_FEWER : STATUS_GONE;
    return STATUS_SAME;
}

const char *status_name(enum status status)
{
    static const char *const names[] = {"new", "gone", "more", "fewer", "same"};
    return names[status];
}

/* Valid until the next call. */
static struct change *row_at(change_list *rows, struct index *positions, struct digest key)
{
    uint64_t *position = &SLOT(positions, key)->number;
    if (!*position) {
        APPEND(rows);
        *position = rows->count;
    }
    return &rows->items[*position - 1];
}

static int largest_first(const void *left, const void *right)
{
    const struct change *a = left;
    const struct change *b = right;
    int64_t by_a = growth_of(a->counts);
    int64_t by_b = growth_of(b->counts);
    if (llabs(by_a) != llabs(by_b))
        return llabs(by_a) < llabs(by_b) ? 1 : -1;
    return by_a != by_b ? (by_a < by_b) - (by_a > by_b) : strverscmp(a->name, b->name);
}

static void keep_changes(change_list *rows)
{
    size_t kept = 0;
    vector_each(row, rows)
        if (growth_of(row->counts) || row->late)
            rows->items[kept++] = *row;
    rows->count = kept;
    vector_sort(rows, largest_first);
}

static struct digest identity_of(const struct kernel *kernel)
{
    char *text = must(names_identity(kernel->symbol));
    struct digest identity = digest_of_text(text);
    free(text);
    return identity;
}

/* The rows that share an identity and are on one side only. */
struct namesakes {
    size_t arrived, left;
    struct change *heir;
};

/* A kernel that left one file as its namesake arrived in another has only moved. */
static void join_moved_kernels(change_list *rows)
{
    struct index families = {0};
    struct namesakes **family_of = must(calloc(rows->count + 1, sizeof(struct namesakes *)));
    for (size_t i = 0; i < rows->count; i++) {
        struct change *row = &rows->items[i];
        if (row->counts[OLD] && row->counts[NEW])
            continue;
        union index_value *slot = SLOT(&families, identity_of(row->kernel));
        struct namesakes *family = slot->pointer ? slot->pointer : NEW(struct namesakes);
        slot->pointer = family_of[i] = family;
        ++*(row->counts[NEW] ? &family->arrived : &family->left);
        if (row->counts[NEW])
            family->heir = row;
    }
    for (size_t i = 0; i < rows->count; i++) {
        const struct namesakes *family = family_of[i];
        struct change *row = &rows->items[i];
        if (!family || !family->heir || family->heir == row || family->arrived > family->left)
            continue;
        for (enum side side = OLD; side < SIDES; side++)
            add_to(&family->heir->counts[side], row->counts[side]);
        family->heir->is_shown |= row->is_shown;
        row->kernel = NULL;
    }
    size_t kept = 0;
    vector_each(row, rows)
        if (row->kernel)
            rows->items[kept++] = *row;
    rows->count = kept;
    free((void *)family_of);
    index_free_with_values(&families);
}

/* Labels must differ across both sides, so neither side's own will do. */
static void label_rows(struct comparison *comparison)
{
    change_list *rows = &comparison->kernels;
    VECTOR(char *) labels = {0};
    VECTOR(const char *) symbols = {0};
    vector_each(row, rows) {
        *APPEND(&symbols) = row->kernel->symbol;
        *APPEND(&labels) = must(names_label(row->kernel->symbol));
    }
    if (rows->count)
        must(names_distinguish(labels.items, symbols.items, rows->count) ? rows : NULL);
    for (size_t i = 0; i < labels.count; i++)
        rows->items[i].name = text_pool_take(&comparison->texts, labels.items[i]);
    free((void *)labels.items);
    free((void *)symbols.items);
}

static void compare_kernels(struct comparison *comparison)
{
    change_list *rows = &comparison->kernels;
    struct index positions = {0};
    for (enum side side = OLD; side < SIDES; side++) {
        vector_each(each, &comparison->sides[side]->kernels) {
            struct kernel *kernel = *each;
            if (!kernel->launches)
                continue;
            struct span file = names_home_file(kernel->symbol);
            struct digest identity = identity_of(kernel);
            struct change *row = row_at(
                rows, &positions, digest_of(file.start, file.length, identity.low ^ identity.high));
            if (!row->counts[side])
                row->kernel = kernel;
            add_to(&row->counts[side], kernel->launches);
            row->is_shown |= census_shows(comparison->sides[side], kernel);
        }
    }
    index_free(&positions);
    join_moved_kernels(rows);
    label_rows(comparison);
    vector_each(row, rows)
        comparison->kernels_by_status[change_status(row)]++;
    keep_changes(rows);
}

static const char *after_word(const char *text)
{
    const char *space = strchr(text, ' ');
    return space ? space + 1 : text;
}

/* Without the ids of processes and threads, which no other run repeats. */
static const char *lasting_part(const char *key, enum group_key by)
{
    if ((by == BY_STREAM || by == BY_THREAD || by == BY_DEVICE) &&
        strncmp(key, "pid ", strlen("pid ")) == 0)
        key = after_word(after_word(key));
    return by == BY_PROCESS || by == BY_THREAD ? after_word(key) : key;
}

static void compare_groups(struct comparison *comparison)
{
    struct index positions = {0};
    for (enum side side = OLD; side < SIDES; side++) {
        enum group_key by = comparison->sides[side]->options.by;
        vector_each(group, &comparison->sides[side]->groups) {
            if (!(*group)->launches)
                continue;
            char *key = group_key(*group, by);
            const char *name = text_pool_add(&comparison->texts, lasting_part(key, by));
            struct change *row = row_at(&comparison->groups, &positions, digest_of_pointer(name));
            row->name = name;
            row->is_shown = true;
            add_to(&row->counts[side], (*group)->launches);
            free(key);
        }
    }
    index_free(&positions);
    keep_changes(&comparison->groups);
}

/* By its kernels, since a program's name is often that of a temporary file. */
static struct digest compile_key(const struct build *build)
{
    if (!build->event.kernels.count)
        return digest_of_text(basename(build->program ? build->program : ""));
    uint64_t in_any_order = 0;
    vector_each(kernel, &build->event.kernels)
        in_any_order += identity_of(*kernel).high;
    return digest_of_number(in_any_order);
}

static char *compile_name(const struct build *build)
{
    const kernel_list *kernels = &build->event.kernels;
    if (!kernels->count)
        return text_format("%s", build->program && *build->program ? basename(build->program)
                                                                   : "(no name)");
    char *label = must(names_label(kernels->items[0]->symbol));
    char *name = kernels->count > 1 ? text_format("%s +%zu", label, kernels->count - 1)
                                    : text_format("%s", label);
    free(label);
    return name;
}

static void compare_compiles(struct comparison *comparison)
{
    struct index positions = {0};
    for (enum side side = OLD; side < SIDES; side++) {
        const struct census *census = comparison->sides[side];
        vector_each(each, &census->builds) {
            const struct build *build = *each;
            if (build->compiler != TRACE_NVRTC || build->event.left_out)
                continue;
            struct change *row = row_at(&comparison->compiles, &positions, compile_key(build));
            if (!row->counts[side]++)
                row->name = text_pool_take(&comparison->texts, compile_name(build));
            row->late += side == NEW && build->event.late;
            row->is_shown |= event_is_shown(census, &build->event, build->program);
        }
    }
    index_free(&positions);
    vector_each(row, &comparison->compiles)
        comparison->late_compiles += row->late;
    keep_changes(&comparison->compiles);
}

static void add_note(struct comparison *comparison, char *text)
{
    *APPEND(&comparison->notes) = text_pool_take(&comparison->texts, text);
}

static bool has_note(const struct census *census, const char *text)
{
    vector_each(note, &census->notes)
        if (strcmp(*note, text) == 0)
            return true;
    return false;
}

static void gather_notes(struct comparison *comparison)
{
    const struct census *old = comparison->sides[OLD];
    const struct census *new = comparison->sides[NEW];
    vector_each(note, &old->notes)
        add_note(comparison,
                 text_format("%s: %s", has_note(new, *note) ? "OLD and NEW" : "OLD", *note));
    vector_each(note, &new->notes)
        if (!has_note(old, *note))
            add_note(comparison, text_format("NEW: %s", *note));
    if (processes_in_common(old, new))
        add_note(comparison, text_format("OLD and NEW come from the same run."));
    if (!old->since != !new->since)
        add_note(comparison, text_format("Only %s had an earlier report subtracted (--since).",
                                         side_name(old->since ? OLD : NEW)));
}

struct comparison compare(struct census *old, struct census *new)
{
    struct comparison comparison = {.sides = {old, new}};
    compare_kernels(&comparison);
    compare_groups(&comparison);
    compare_compiles(&comparison);
    gather_notes(&comparison);
    return comparison;
}

void comparison_add_lines(struct comparison *comparison, enum side side, const struct census *facts)
{
    struct index rows = {0};
    struct index launches = {0}; /* of a row at a line, and at its busiest */
    vector_each(row, &comparison->kernels)
        if (!row->counts[side == OLD ? NEW : OLD])
            SLOT(&rows, digest_of_text(row->kernel->symbol))->pointer = row;
    vector_each(each, &facts->facts) {
        const struct fact *fact = *each;
        const struct group *line = fact->keys[BY_LINE];
        struct change *row =
            fact->kernel ? index_pointer(&rows, digest_of_text(fact->kernel->symbol)) : NULL;
        if (!row || !line || line->is_placeholder)
            continue;
        const void *pair[] = {row, line};
        uint64_t here = SLOT(&launches, digest_of((const void *)pair, sizeof pair, 0))->number +=
            fact->launches;
        uint64_t *most = &SLOT(&launches, digest_of_pointer(row))->number;
        if (here > *most) {
            *most = here;
            row->line = text_pool_add(&comparison->texts, line->name);
        }
    }
    index_free(&rows);
    index_free(&launches);
}

void comparison_free(struct comparison *comparison)
{
    free(comparison->kernels.items);
    free(comparison->groups.items);
    free(comparison->compiles.items);
    free((void *)comparison->notes.items);
    index_free_with_values(&comparison->texts);
}
