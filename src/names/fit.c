#include "names/fit.h"

#include <stdlib.h>

enum {
    CAST_LIMIT = 64, // a longer label reads better without its enums' type names
    FLAG_RUN_MIN = 3,
};

// The order in which terms get room.
enum rank {
    RANK_NEVER,
    RANK_REPEATED_TYPE,
    RANK_DEEP_CLASS,
    RANK_SCOPE,
    RANK_OTHER_SHAPE,
    RANK_SETTINGS,
    RANK_OTHER_TYPE,
    RANK_INNER_VALUE,
    RANK_INNER_CLASS,
    RANK_OTHER_OPERATION,
    RANK_OTHER_CLASS,
    RANK_VALUE,
    RANK_SECOND_TYPE,
    RANK_TILE,
    RANK_FIRST_CLASS,
    RANK_FIRST_TYPE,
    RANK_SECOND_OPERATION,
    RANK_OPERATION,
};

struct standing {
    unsigned char rank;
    unsigned char depth; // 1 for the kernel's own arguments; carriers do not count
    bool buried;         // inside plumbing, or inside a repeat
};

struct ranking {
    struct terms *terms;
    struct standing of[TERMS_MAX];
    bool has_operation;
    int operations;
    int classes;
    int types;
};

size_t fit_width(const struct term *term)
{
    return (term->cast.length ? term->cast.length + 2 : 0) +
           (term->scope.length ? term->scope.length + 2 : 0) + term->name.length +
           strlen(term->suffix) + (term->role == ROLE_KERNEL ? 0 : 2);
}

static size_t total_width(const struct terms *terms)
{
    size_t width = 0;
    for (int i = 0; i < terms->count; i++)
        width += fit_width(&terms->at[i]);
    return width;
}

static bool is_operation(const struct term *term)
{
    return term->role == ROLE_LAMBDA || term->role == ROLE_FUNCTOR;
}

static bool is_noise(const struct term *term)
{
    return term->role == ROLE_CARRIER || term->role == ROLE_PLUMBING;
}

static bool holds(const struct terms *terms, int index, bool (*wanted)(const struct term *))
{
    for (int i = index + 1; i < terms->at[index].end; i++)
        if (wanted(&terms->at[i]))
            return true;
    return false;
}

static void drop_casts(struct terms *terms)
{
    for (int i = 0; i < terms->count; i++)
        terms->at[i].cast.length = 0;
}

// Most hand-written kernels are best shown with all their arguments, in their places.
static bool fit_as_written(struct terms *terms, size_t limit)
{
    if (total_width(terms) > (limit < CAST_LIMIT ? limit : CAST_LIMIT))
        drop_casts(terms);
    if (terms->machine_made || total_width(terms) > limit ||
        (holds(terms, 0, is_operation) && holds(terms, 0, is_noise)))
        return false;
    for (int i = 0; i < terms->count; i++)
        terms->at[i].shown = true;
    return true;
}

static void abbreviate_type(struct term *term)
{
    static const char *const spellings[][2] = {
        {"unsigned char", "uchar"}, {"unsigned short", "ushort"},        {"unsigned int", "uint"},
        {"unsigned long", "ulong"}, {"unsigned long long", "ulonglong"},
    };
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (span_is(term->name, spellings[i][0]))
            term->name = span_of(spellings[i][1]);
}

static bool is_flag(const struct term *term)
{
    return span_is(term->name, "true") || span_is(term->name, "false");
}

// "true, false, true" becomes "TFT", since flags are often all that tells variants apart.
static void join_flags(struct terms *terms, int first)
{
    struct term *run = &terms->at[first];
    int count = 0;
    while (first + count < terms->count && count < (int)sizeof run->spelling &&
           is_flag(&run[count]) && run[count].parent == run->parent)
        count++;
    if (count < FLAG_RUN_MIN)
        return;
    for (int i = 0; i < count; i++) {
        run->spelling[i] = run[i].name.start[0] == 't' ? 'T' : 'F';
        run[i].name.length = 0;
    }
    run->name = (struct span){run->spelling, (size_t)count};
}

static void compact(struct terms *terms)
{
    drop_casts(terms);
    for (int i = 1; i < terms->count; i++) {
        struct term *term = &terms->at[i];
        if (term->role == ROLE_VALUE)
            join_flags(terms, i);
        if (term->role != ROLE_TYPE)
            continue;
        // A carrier's char* stands for bytes of any type.
        if (term->suffix[0] && span_is(term->name, "char") && term->parent > 0)
            term->role = ROLE_PLUMBING;
        term->suffix[0] = '\0';
        abbreviate_type(term);
    }
}

static bool same_text(const struct term *a, const struct term *b)
{
    return span_equal(a->name, b->name) && span_equal(a->scope, b->scope) &&
           strcmp(a->suffix, b->suffix) == 0;
}

// An earlier term with the same text that may be shown, or NULL.
static const struct term *find_twin(const struct ranking *ranking, int index)
{
    const struct term *term = &ranking->terms->at[index];
    for (int i = 1; i < index; i++) {
        const struct term *other = &ranking->terms->at[i];
        if (ranking->of[i].rank != RANK_NEVER && same_text(term, other) &&
            (term->role != ROLE_TYPE || term->end == index + 1 ||
             span_equal(term->source, other->source)))
            return other;
    }
    return NULL;
}

static enum rank rank_type(struct ranking *ranking, int index)
{
    const struct term *term = &ranking->terms->at[index];
    if (find_twin(ranking, index)) {
        bool positional =
            term->parent == 0 && !ranking->has_operation && !ranking->terms->machine_made;
        return positional ? RANK_REPEATED_TYPE : RANK_NEVER;
    }
    // Integers deep inside are strides and offsets more often than data.
    bool is_index = span_is(term->name, "int") || span_contains(term->name, "long") ||
                    span_is(term->name, "uint");
    if (is_index && ranking->of[index].depth > 2)
        return ranking->has_operation ? RANK_OTHER_TYPE : RANK_NEVER;
    if (is_index && ranking->types > 0)
        return RANK_OTHER_TYPE;
    ranking->types++;
    if (ranking->types == 1)
        return RANK_FIRST_TYPE;
    return ranking->types == 2 ? RANK_SECOND_TYPE : RANK_OTHER_TYPE;
}

static enum rank rank_value(const struct ranking *ranking, int index)
{
    const struct term *term = &ranking->terms->at[index];
    if (term->name.length == 0)
        return RANK_NEVER;
    if (term->parent == 0) // beside a generic launcher, numbers only tune the launch
        return ranking->terms->forwarded && !is_flag(term) ? RANK_NEVER : RANK_VALUE;
    const struct term *parent = &ranking->terms->at[term->parent];
    if (ranking->of[term->parent].rank == RANK_NEVER)
        return RANK_NEVER;
    if (parent->role == ROLE_SETTINGS && parent->parent == 0)
        return RANK_VALUE;
    return RANK_INNER_VALUE;
}

static enum rank rank_operation(struct ranking *ranking, int index)
{
    // Of nested callables, the innermost does the work and the others adapt it.
    if (holds(ranking->terms, index, is_operation))
        return RANK_OTHER_OPERATION;
    if (ranking->terms->at[index].role == ROLE_FUNCTOR && ranking->of[index].depth > 4)
        return RANK_DEEP_CLASS;
    ranking->operations++;
    if (ranking->operations == 1)
        return RANK_OPERATION;
    return ranking->operations == 2 ? RANK_SECOND_OPERATION : RANK_OTHER_OPERATION;
}

static enum rank rank_class(struct ranking *ranking, int index)
{
    int depth = ranking->of[index].depth;
    if (depth > 4)
        return RANK_NEVER;
    ranking->classes++;
    if (ranking->classes == 1 && !ranking->has_operation)
        return RANK_OPERATION;
    if (ranking->classes <= 2 && depth <= 2)
        return RANK_FIRST_CLASS;
    if (depth == 1)
        return RANK_OTHER_CLASS;
    return depth == 2 ? RANK_INNER_CLASS : RANK_DEEP_CLASS;
}

static enum rank rank_term(struct ranking *ranking, int index)
{
    const struct term *term = &ranking->terms->at[index];
    if (is_noise(term))
        return RANK_NEVER;
    if (term->role == ROLE_VALUE)
        return rank_value(ranking, index);
    if (term->role == ROLE_TYPE) {
        if (term->parent > 0 && ranking->terms->at[term->parent].role == ROLE_TYPE)
            return ranking->of[term->parent].rank; // the float of complex<float>
        return rank_type(ranking, index);
    }
    const struct term *twin = find_twin(ranking, index);
    if (twin) {
        ranking->of[index].buried = span_equal(twin->source, term->source);
        return RANK_NEVER;
    }
    if (term->role == ROLE_SHAPE)
        return RANK_OTHER_SHAPE;
    if (term->role == ROLE_SETTINGS) {
        bool is_choice = term->end == index + 1; // FastPolicy, unlike RangePolicy<...>
        if (is_choice && ranking->of[index].depth <= 2)
            return RANK_INNER_CLASS;
        return term->parent == 0 ? RANK_SETTINGS : RANK_NEVER;
    }
    return is_operation(term) ? rank_operation(ranking, index) : rank_class(ranking, index);
}

// Of the shapes, the tile is the first with three extents of which one is large.
static void promote_tile(struct ranking *ranking)
{
    for (int i = 1; i < ranking->terms->count; i++) {
        if (ranking->of[i].rank != RANK_OTHER_SHAPE)
            continue;
        int extents = 0;
        bool large = false;
        for (char *at = ranking->terms->at[i].spelling; is_digit(*at); at++, extents++)
            large |= strtoul(at, &at, 10) >= 16;
        if (extents >= 3 && large) {
            ranking->of[i].rank = RANK_TILE;
            return;
        }
    }
}

static void rank_terms(struct ranking *ranking)
{
    const struct terms *terms = ranking->terms;
    for (int i = 1; i < terms->count; i++) {
        const struct term *parent = &terms->at[terms->at[i].parent];
        struct standing above = ranking->of[terms->at[i].parent];
        bool transparent = parent->role == ROLE_CARRIER ||
                           (parent->role == ROLE_SETTINGS && above.rank == RANK_NEVER);
        ranking->of[i].depth = (unsigned char)(above.depth + !transparent);
        ranking->of[i].buried = above.buried || parent->role == ROLE_PLUMBING;
        if (!ranking->of[i].buried)
            ranking->of[i].rank = (unsigned char)rank_term(ranking, i);
    }
    promote_tile(ranking);
}

// A number means nothing away from its template, nor after a gap in the numbers.
static bool is_out_of_place(const struct ranking *ranking, int index)
{
    const struct term *all = ranking->terms->at;
    const struct term *term = &all[index];
    const struct term *parent = &all[term->parent];
    if (term->role != ROLE_VALUE)
        return parent->role == ROLE_TYPE && !parent->shown;
    if (ranking->of[index].rank == RANK_INNER_VALUE && !parent->shown)
        return true;
    for (int i = term->parent + 1; i < index; i = all[i].end)
        if (all[i].role == ROLE_VALUE && ranking->of[i].rank != RANK_NEVER && !all[i].shown)
            return true;
    return false;
}

static size_t essential_width(const struct term *term)
{
    bool optional_scope = term->scope.length > 0 && !term->needs_scope;
    return fit_width(term) - (optional_scope ? term->scope.length + 2 : 0);
}

// Scopes that are nice to have stay only if there is room; returns the new width.
static size_t settle_scopes(struct terms *terms, size_t width, size_t limit)
{
    for (int i = 0; i < terms->count; i++) {
        struct term *term = &terms->at[i];
        size_t extra = fit_width(term) - essential_width(term);
        if (term->shown && width + extra <= limit)
            width += extra;
        else if (extra > 0)
            term->scope.length = 0;
    }
    return width;
}

void fit_terms(struct terms *terms, size_t limit)
{
    if (fit_as_written(terms, limit))
        return;
    compact(terms);
    struct ranking ranking = {.terms = terms, .has_operation = holds(terms, 0, is_operation)};
    rank_terms(&ranking);

    terms->at[0].shown = true;
    size_t width = fit_width(&terms->at[0]);
    bool needs_operation = width + 16 < limit; // even if it must be cut
    for (int rank = RANK_OPERATION; rank > RANK_NEVER; rank--) {
        if (rank == RANK_SCOPE)
            width = settle_scopes(terms, width, limit);
        for (int i = 1; i < terms->count; i++) {
            if (ranking.of[i].rank != rank || is_out_of_place(&ranking, i))
                continue;
            size_t extra = essential_width(&terms->at[i]);
            if (width + extra <= limit || (rank == RANK_OPERATION && needs_operation)) {
                terms->at[i].shown = true;
                width += extra;
            }
            needs_operation = false;
        }
    }
}
