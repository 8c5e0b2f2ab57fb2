/* Assigns priorities to terms by their role, their depth and the terms that came before them. */
#include "names/priority.h"

#include <stdlib.h>

struct scoring {
    struct terms *terms;
    bool has_operation;
    int operations;
    int classes;
    int types;
};

static bool is_innermost_operation(const struct terms *terms, int index)
{
    return term_is_operation(&terms->at[index]) && !terms_contain(terms, index, term_is_operation);
}

static bool is_in_boilerplate(const struct terms *terms, int index)
{
    for (; index > 0; index = terms->at[index].parent)
        if (terms->at[index].role == ROLE_BOILERPLATE)
            return true;
    return false;
}

/* Returns the template arguments of a type such as "complex<float> const*". */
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

/* Returns an earlier term of the same name that may be shown, or NULL. */
static const struct term *find_duplicate(const struct terms *terms, int index)
{
    const struct term *term = &terms->at[index];
    for (int i = 1; i < index; i++) {
        const struct term *other = &terms->at[i];
        if (other->priority == PRIORITY_NEVER || other->role != term->role)
            continue;
        if (term->role == ROLE_TYPE
                ? same_type(term, other)
                : span_equal(term->name, other->name) && span_equal(term->scope, other->scope))
            return other;
    }
    return NULL;
}

/* A type is clearest beside the callable that uses it, as in Adapter<Mul<float>>. */
static bool belongs_to_later_operation(const struct scoring *scoring, int index)
{
    const struct terms *terms = scoring->terms;
    const struct term *term = &terms->at[index];
    if (!scoring->has_operation || is_innermost_operation(terms, term->parent))
        return false;
    for (int i = term->end; i < terms->count; i++) {
        const struct term *other = &terms->at[i];
        if (other->role == ROLE_TYPE && same_type(term, other) &&
            is_innermost_operation(terms, other->parent) && !is_in_boilerplate(terms, i))
            return true;
    }
    return false;
}

static enum priority type_priority(struct scoring *scoring, int index)
{
    const struct term *term = &scoring->terms->at[index];
    if (belongs_to_later_operation(scoring, index))
        return PRIORITY_NEVER;
    if (find_duplicate(scoring->terms, index)) {
        bool positional =
            term->parent == 0 && !scoring->has_operation && !scoring->terms->has_generated_types;
        return positional ? PRIORITY_REPEATED_TYPE : PRIORITY_NEVER;
    }
    /* Deeply nested integer types are usually strides and offsets, not the data. */
    bool is_index = span_is(term->name, "int") || span_contains(term->name, "long") ||
                    span_is(term->name, "uint") || span_is(term->name, "bool");
    if (is_index && !is_innermost_operation(scoring->terms, term->parent)) {
        if (term->depth > 2)
            return PRIORITY_NEVER;
        return scoring->types > 0 ? PRIORITY_OTHER_TYPE : PRIORITY_SECOND_TYPE;
    }
    scoring->types++;
    if (scoring->types == 1)
        return PRIORITY_FIRST_TYPE;
    return scoring->types == 2 ? PRIORITY_SECOND_TYPE : PRIORITY_OTHER_TYPE;
}

static enum priority value_priority(const struct terms *terms, int index)
{
    const struct term *term = &terms->at[index];
    if (term->name.length == 0)
        return PRIORITY_NEVER;
    if (term->parent == 0) /* the numbers of a generic launcher only tune the launch */
        return terms->forwarded && !term_is_flag(term) ? PRIORITY_NEVER : PRIORITY_VALUE;
    const struct term *parent = &terms->at[term->parent];
    if (is_upper(term->name.start[0]) && term->depth <= 2)
        return PRIORITY_VALUE; /* joined flags, such as "TFT" */
    if (parent->priority == PRIORITY_NEVER)
        return PRIORITY_NEVER;
    if (term->depth > 2 && terms_contain(terms, term->parent, term_is_skipped))
        return PRIORITY_NEVER; /* unclear when the arguments around it are hidden */
    if (parent->role == ROLE_SETTINGS && parent->parent == 0)
        return PRIORITY_VALUE;
    return PRIORITY_INNER_VALUE;
}

static enum priority operation_priority(struct scoring *scoring, int index)
{
    const struct term *term = &scoring->terms->at[index];
    /* Of nested callables, the innermost does the work and the others adapt it. */
    if (terms_contain(scoring->terms, index, term_is_operation))
        return PRIORITY_OTHER_OPERATION;
    if (term->role == ROLE_FUNCTOR && term->depth > 4)
        return PRIORITY_DEEP_CLASS;
    scoring->operations++;
    if (scoring->operations == 1)
        return PRIORITY_OPERATION;
    return scoring->operations == 2 ? PRIORITY_SECOND_OPERATION : PRIORITY_OTHER_OPERATION;
}

static enum priority class_priority(struct scoring *scoring, int index)
{
    const struct term *term = &scoring->terms->at[index];
    int depth = term->depth;
    const struct term *parent = &scoring->terms->at[term->parent];
    bool is_first = scoring->classes == 0 && !scoring->has_operation;
    if (depth > 4 || (span_contains(term->name, "identity") && !is_first))
        return PRIORITY_NEVER;
    if (parent->role == ROLE_LAMBDA)
        return is_innermost_operation(scoring->terms, term->parent) && !term->suffix[0]
                   ? PRIORITY_INNER_CLASS
                   : PRIORITY_NEVER;
    if (parent->role == ROLE_SETTINGS && parent->parent == 0)
        return PRIORITY_INNER_CLASS;
    scoring->classes++;
    if (is_first)
        return PRIORITY_OPERATION;
    if (scoring->classes <= 2 && depth <= 2)
        return PRIORITY_FIRST_CLASS;
    if (depth == 1)
        return PRIORITY_OTHER_CLASS;
    return depth == 2 ? PRIORITY_INNER_CLASS : PRIORITY_DEEP_CLASS;
}

static enum priority term_priority(struct scoring *scoring, int index)
{
    struct term *term = &scoring->terms->at[index];
    if (term_is_skipped(term))
        return PRIORITY_NEVER;
    if (term->role == ROLE_VALUE)
        return value_priority(scoring->terms, index);
    if (term->role == ROLE_TYPE) {
        if (term->parent > 0 && scoring->terms->at[term->parent].role == ROLE_TYPE)
            return PRIORITY_NEVER; /* the float of complex<float> is shown with complex */
        return type_priority(scoring, index);
    }
    const struct term *duplicate = find_duplicate(scoring->terms, index);
    if (duplicate) {
        term->in_hidden_term = span_equal(duplicate->source, term->source);
        return PRIORITY_NEVER;
    }
    if (term->role == ROLE_EXTENTS)
        return PRIORITY_OTHER_EXTENTS;
    if (term->role == ROLE_ADAPTER)
        return PRIORITY_OTHER_CLASS;
    if (term->role == ROLE_SETTINGS) {
        bool is_choice = term->end == index + 1; /* FastPolicy, unlike RangePolicy<...> */
        if (is_choice && term->depth <= 2)
            return PRIORITY_INNER_CLASS;
        return term->parent == 0 ? PRIORITY_SETTINGS : PRIORITY_NEVER;
    }
    return term_is_operation(term) ? operation_priority(scoring, index)
                                   : class_priority(scoring, index);
}

/* The tile size is the first list of three or more extents with one of 16 or more. */
static void promote_tile(struct terms *terms)
{
    for (struct term *term = terms->at; term < terms->at + terms->count; term++) {
        if (term->priority != PRIORITY_OTHER_EXTENTS)
            continue;
        int extents = 0;
        bool large = false;
        for (char *at = term->spelling; is_digit(*at); at++, extents++)
            large |= strtoul(at, &at, 10) >= 16;
        if (extents >= 3 && large) {
            term->priority = PRIORITY_TILE;
            return;
        }
    }
}

void priority_assign(struct terms *terms)
{
    struct scoring scoring = {terms, .has_operation = terms_contain(terms, 0, term_is_operation)};
    for (int i = 1; i < terms->count; i++) {
        struct term *term = &terms->at[i];
        const struct term *parent = &terms->at[term->parent];
        bool transparent = parent->role == ROLE_CONTAINER || parent->role == ROLE_ADAPTER ||
                           (parent->role == ROLE_SETTINGS && parent->priority == PRIORITY_NEVER);
        term->depth = parent->depth + !transparent;
        term->in_hidden_term = parent->in_hidden_term || parent->role == ROLE_BOILERPLATE;
        if (!term->in_hidden_term)
            term->priority = term_priority(&scoring, i);
    }
    promote_tile(terms);
}
