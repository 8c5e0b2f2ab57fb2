/* Fits a label into its length limit. It shows all template arguments if they fit, and otherwise
 * adds terms by priority while there is room. */
#include "names/fit.h"

#include "names/priority.h"

enum {
    CAST_LIMIT = 64, /* a longer label leaves out the type names of its enums */
    FLAG_RUN_MIN = 3,
    CUT_OPERATION_MIN = 16, /* an operation's name is not cut to fewer characters */
};

/* The characters that a term adds to a label, its brackets or comma included. */
static size_t term_width(const struct term *term)
{
    return (term->cast.length ? term->cast.length + 2 : 0) +
           (term->scope.length ? term->scope.length + 2 : 0) + term->name.length +
           strlen(term->suffix) + (term->role == ROLE_KERNEL ? 0 : 2);
}

static size_t total_width(const struct terms *terms)
{
    size_t width = 0;
    for (int i = 0; i < terms->count; i++)
        width += terms->at[i].name.length > 0 ? term_width(&terms->at[i]) : 0;
    return width;
}

static void drop_casts(struct terms *terms)
{
    for (int i = 0; i < terms->count; i++)
        terms->at[i].cast.length = 0;
}

static void abbreviate_type(struct term *term)
{
    static const char *const spellings[][2] = {
        {"unsigned char", "uchar"},
        {"unsigned short", "ushort"},
        {"unsigned int", "uint"},
        {"unsigned long", "ulong"},
        {"unsigned long long", "ulonglong"},
        {"__nv_bfloat16", "bfloat16"},
        {"__half", "half"},
    };
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (span_is(term->name, spellings[i][0]))
            term->name = span_of(spellings[i][1]);
}

/* Turns "true, false, true" into "TFT". Flags are kept, since variants often differ only in
 * them. */
static void join_flags(struct terms *terms, int first)
{
    struct term *run = &terms->at[first];
    int count = 0;
    while (first + count < terms->count && count < (int)sizeof run->spelling &&
           term_is_flag(&run[count]) && run[count].parent == run->parent)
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
        /* Inside a container, char* points to data of any type, so it says nothing. */
        if (term->suffix[0] && span_is(term->name, "char") && term->parent > 0)
            term->role = ROLE_BOILERPLATE;
        term->suffix[0] = '\0';
        abbreviate_type(term);
    }
}

/* A number is understood only by its position. So it is hidden when its template is hidden, or when
 * an earlier number of that template is. */
static bool is_out_of_place(const struct terms *terms, int index)
{
    const struct term *all = terms->at;
    const struct term *term = &all[index];
    const struct term *parent = &all[term->parent];
    if (term->role != ROLE_VALUE)
        return false;
    if (term->priority == PRIORITY_INNER_VALUE && !parent->shown)
        return true;
    for (int i = term->parent + 1; i < index; i = all[i].end)
        if (all[i].role == ROLE_VALUE && all[i].priority != PRIORITY_NEVER && !all[i].shown)
            return true;
    return false;
}

static size_t essential_width(const struct term *term)
{
    bool optional_scope = term->scope.length > 0 && !term->needs_scope;
    return term_width(term) - (optional_scope ? term->scope.length + 2 : 0);
}

/* Keeps each optional scope only if there is room for it. Returns the new width. */
static size_t fit_optional_scopes(struct terms *terms, size_t width, size_t limit)
{
    for (int i = 0; i < terms->count; i++) {
        struct term *term = &terms->at[i];
        size_t extra = term_width(term) - essential_width(term);
        if (term->shown && width + extra <= limit)
            width += extra;
        else if (extra > 0)
            term->scope.length = 0;
    }
    return width;
}

/* Returns the end of the terms that are shown or hidden together. A type is never split. */
static int end_of_unit(const struct terms *terms, int index)
{
    return terms->at[index].role == ROLE_TYPE ? terms->at[index].end : index + 1;
}

static void fit_by_priority(struct terms *terms, size_t limit)
{
    priority_assign(terms);
    terms->at[0].shown = true;
    size_t width = term_width(&terms->at[0]);
    for (enum priority priority = PRIORITY_OPERATION; priority > PRIORITY_NEVER; priority--) {
        if (priority == PRIORITY_SCOPE)
            width = fit_optional_scopes(terms, width, limit);
        for (int i = 1; i < terms->count; i++) {
            if (terms->at[i].priority != priority || is_out_of_place(terms, i))
                continue;
            size_t extra = 0;
            for (int j = i; j < end_of_unit(terms, i); j++)
                extra += essential_width(&terms->at[j]);
            bool worth_cutting =
                priority == PRIORITY_OPERATION && width + CUT_OPERATION_MIN < limit;
            if (width + extra > limit && !worth_cutting)
                continue;
            for (int j = i; j < end_of_unit(terms, i); j++)
                terms->at[j].shown = terms->at[j].name.length > 0;
            width += extra;
        }
    }
}

/* True for the second and third float of "float, float, float". */
static bool repeats_neighbour(const struct terms *terms, int index)
{
    const struct term *term = &terms->at[index];
    int before = term->parent + 1;
    while (terms->at[before].end < index)
        before = terms->at[before].end;
    return before < index && term->role != ROLE_VALUE && term->role != ROLE_EXTENTS &&
           span_equal(terms->at[before].source, term->source);
}

/* Shows every term, or all but the repeats, if that fits with no spaces after the commas. */
static bool show_all(struct terms *terms, size_t limit, bool with_repeats)
{
    size_t width = term_width(&terms->at[0]);
    size_t spaces = 0;
    terms->at[0].shown = true;
    for (int i = 1; i < terms->count; i++) {
        struct term *term = &terms->at[i];
        term->shown = term->name.length > 0 && terms->at[term->parent].shown &&
                      (with_repeats || !repeats_neighbour(terms, i));
        width += term->shown ? term_width(term) : 0;
        spaces += term->shown && term->parent != i - 1;
    }
    bool fits = width - spaces <= limit;
    terms->no_spaces = fits && width > limit;
    for (int i = 0; !fits && i < terms->count; i++)
        terms->at[i].shown = false;
    return fits;
}

/* True if most arguments are numbers or number types. Then each matters, and so does its
 * position. */
static bool is_numeric(const struct terms *terms)
{
    int others = 0;
    for (int i = 1; i < terms->count; i++)
        others += terms->at[i].role != ROLE_VALUE && terms->at[i].role != ROLE_TYPE;
    return others <= 1 ||
           (4 * others < terms->count && !terms_contain(terms, 0, term_is_operation));
}

/* True for a skipped template, or void. A plain class named State or Context does not count, since
 * the kernel's author may have written it. */
static bool is_library_detail(const struct term *term)
{
    return term_is_skipped(term) &&
           (span_contains(term->source, "<") || span_is(term->name, "void"));
}

/* Tries to show all arguments in their positions, which is best for most hand-written kernels. */
static bool fit_as_written(struct terms *terms, size_t limit)
{
    if (terms->has_generated_types ||
        (terms_contain(terms, 0, term_is_operation) && terms_contain(terms, 0, is_library_detail)))
        return false;
    if (total_width(terms) > (limit < CAST_LIMIT ? limit : CAST_LIMIT))
        drop_casts(terms);
    if (total_width(terms) <= limit)
        return show_all(terms, limit, true);
    compact(terms);
    return is_numeric(terms) && (show_all(terms, limit, true) || show_all(terms, limit, false));
}

void fit_terms(struct terms *terms, size_t limit)
{
    if (fit_as_written(terms, limit))
        return;
    compact(terms);
    fit_by_priority(terms, limit);
}
