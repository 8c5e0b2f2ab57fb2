#include "names/rank.h"

#include <stdlib.h>

struct standing {
    unsigned char rank;
    unsigned char depth; // 1 for the kernel's own arguments; carriers do not count
    bool buried;         // inside plumbing, or inside a repeat
};

struct ranking {
    const struct terms *terms;
    struct standing of[TERMS_MAX];
    bool has_operation;
    int operations;
    int classes;
    int types;
};

static bool is_innermost_operation(const struct terms *terms, int index)
{
    return term_is_operation(&terms->at[index]) && !terms_hold(terms, index, term_is_operation);
}

static bool is_in_plumbing(const struct terms *terms, int index)
{
    for (; index > 0; index = terms->at[index].parent)
        if (terms->at[index].role == ROLE_PLUMBING)
            return true;
    return false;
}

// The "<float>" of "complex<float> const*".
static struct span type_arguments(const struct term *type)
{
    const char *open = memchr(type->source.start, '<', type->source.length);
    const char *close = memrchr(type->source.start, '>', type->source.length);
    return open && close && open < close ? span_between(open, close) : span_of("");
}

static bool same_type(const struct term *a, const struct term *b)
{
    return span_equal(a->name, b->name) && span_equal(type_arguments(a), type_arguments(b));
}

// An earlier term of the same name that may be shown, or NULL.
static const struct term *find_twin(const struct ranking *ranking, int index)
{
    const struct term *term = &ranking->terms->at[index];
    for (int i = 1; i < index; i++) {
        const struct term *other = &ranking->terms->at[i];
        if (ranking->of[i].rank == RANK_NEVER || other->role != term->role)
            continue;
        if (term->role == ROLE_TYPE
                ? same_type(term, other)
                : span_equal(term->name, other->name) && span_equal(term->scope, other->scope))
            return other;
    }
    return NULL;
}

// A type reads best on the callable that works on it: Adapter<Mul<float>>.
static bool belongs_to_later_operation(const struct ranking *ranking, int index)
{
    const struct terms *terms = ranking->terms;
    const struct term *term = &terms->at[index];
    if (!ranking->has_operation || is_innermost_operation(terms, term->parent))
        return false;
    for (int i = term->end; i < terms->count; i++) {
        const struct term *other = &terms->at[i];
        if (other->role == ROLE_TYPE && same_type(term, other) &&
            is_innermost_operation(terms, other->parent) && !is_in_plumbing(terms, i))
            return true;
    }
    return false;
}

static enum rank rank_type(struct ranking *ranking, int index)
{
    const struct term *term = &ranking->terms->at[index];
    if (belongs_to_later_operation(ranking, index))
        return RANK_NEVER;
    if (find_twin(ranking, index)) {
        bool positional =
            term->parent == 0 && !ranking->has_operation && !ranking->terms->machine_made;
        return positional ? RANK_REPEATED_TYPE : RANK_NEVER;
    }
    // Integers deep inside are strides and offsets more often than data.
    bool is_index = span_is(term->name, "int") || span_contains(term->name, "long") ||
                    span_is(term->name, "uint") || span_is(term->name, "bool");
    if (is_index && !is_innermost_operation(ranking->terms, term->parent)) {
        if (ranking->of[index].depth > 2)
            return RANK_NEVER;
        return ranking->types > 0 ? RANK_OTHER_TYPE : RANK_SECOND_TYPE;
    }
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
        return ranking->terms->forwarded && !term_is_flag(term) ? RANK_NEVER : RANK_VALUE;
    const struct term *parent = &ranking->terms->at[term->parent];
    if (is_upper(term->name.start[0]) && ranking->of[index].depth <= 2)
        return RANK_VALUE; // a run of flags
    if (ranking->of[term->parent].rank == RANK_NEVER)
        return RANK_NEVER;
    if (ranking->of[index].depth > 2 && terms_hold(ranking->terms, term->parent, term_is_noise))
        return RANK_NEVER; // lost among the many arguments that are left out
    if (parent->role == ROLE_SETTINGS && parent->parent == 0)
        return RANK_VALUE;
    return RANK_INNER_VALUE;
}

static enum rank rank_operation(struct ranking *ranking, int index)
{
    // Of nested callables, the innermost does the work and the others adapt it.
    if (terms_hold(ranking->terms, index, term_is_operation))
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
    const struct term *term = &ranking->terms->at[index];
    const struct term *parent = &ranking->terms->at[term->parent];
    bool is_first = ranking->classes == 0 && !ranking->has_operation;
    if (depth > 4 || (span_contains(term->name, "identity") && !is_first))
        return RANK_NEVER;
    if (parent->role == ROLE_LAMBDA)
        return is_innermost_operation(ranking->terms, term->parent) && !term->suffix[0]
                   ? RANK_INNER_CLASS
                   : RANK_NEVER;
    if (parent->role == ROLE_SETTINGS && parent->parent == 0)
        return RANK_INNER_CLASS;
    ranking->classes++;
    if (is_first)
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
    if (term_is_noise(term))
        return RANK_NEVER;
    if (term->role == ROLE_VALUE)
        return rank_value(ranking, index);
    if (term->role == ROLE_TYPE) {
        if (term->parent > 0 && ranking->terms->at[term->parent].role == ROLE_TYPE)
            return RANK_NEVER; // the float of complex<float> comes with it
        return rank_type(ranking, index);
    }
    const struct term *twin = find_twin(ranking, index);
    if (twin) {
        ranking->of[index].buried = span_equal(twin->source, term->source);
        return RANK_NEVER;
    }
    if (term->role == ROLE_SHAPE)
        return RANK_OTHER_SHAPE;
    if (term->role == ROLE_ADAPTER)
        return RANK_OTHER_CLASS;
    if (term->role == ROLE_SETTINGS) {
        bool is_choice = term->end == index + 1; // FastPolicy, unlike RangePolicy<...>
        if (is_choice && ranking->of[index].depth <= 2)
            return RANK_INNER_CLASS;
        return term->parent == 0 ? RANK_SETTINGS : RANK_NEVER;
    }
    return term_is_operation(term) ? rank_operation(ranking, index) : rank_class(ranking, index);
}

// Of the shapes, the tile is the first with three extents of which one is large.
static void promote_tile(struct ranking *ranking)
{
    for (int i = 1; i < ranking->terms->count; i++) {
        if (ranking->of[i].rank != RANK_OTHER_SHAPE)
            continue;
        int extents = 0;
        bool large = false;
        for (char *at = (char *)ranking->terms->at[i].spelling; is_digit(*at); at++, extents++)
            large |= strtoul(at, &at, 10) >= 16;
        if (extents >= 3 && large) {
            ranking->of[i].rank = RANK_TILE;
            return;
        }
    }
}

static void rank_all(struct ranking *ranking)
{
    const struct terms *terms = ranking->terms;
    for (int i = 1; i < terms->count; i++) {
        const struct term *parent = &terms->at[terms->at[i].parent];
        struct standing above = ranking->of[terms->at[i].parent];
        bool transparent = parent->role == ROLE_CARRIER || parent->role == ROLE_ADAPTER ||
                           (parent->role == ROLE_SETTINGS && above.rank == RANK_NEVER);
        ranking->of[i].depth = (unsigned char)(above.depth + !transparent);
        ranking->of[i].buried = above.buried || parent->role == ROLE_PLUMBING;
        if (!ranking->of[i].buried)
            ranking->of[i].rank = (unsigned char)rank_term(ranking, i);
    }
    promote_tile(ranking);
}

void rank_terms(const struct terms *terms, unsigned char ranks[TERMS_MAX])
{
    struct ranking ranking = {.terms = terms,
                              .has_operation = terms_hold(terms, 0, term_is_operation)};
    rank_all(&ranking);
    for (int i = 0; i < terms->count; i++)
        ranks[i] = ranking.of[i].rank;
}
