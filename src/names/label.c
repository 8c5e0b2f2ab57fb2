/* Builds a label. The symbol is demangled, parsed (syntax.h) and split into terms (terms.h); the
 * terms that fit (fit.h) are printed here. */
#include "names/label.h"

#include "names/demangle.h"
#include "names/dsl.h"
#include "names/fit.h"
#include "names/mangled.h"
#include "names/words.h"

#include <stdlib.h>

enum {
    LISTED_NAMES_MAX = 64,
    ELIDED_MIN = 6,
};

/* Prints the name, shortened by up to *excess characters, and subtracts those from *excess. */
static void print_name(struct text *out, struct span name, size_t *excess)
{
    size_t spare = name.length > ELIDED_MIN ? name.length - ELIDED_MIN : 0;
    size_t cut = *excess < spare ? *excess : spare;
    text_add_elided(out, name, name.length - cut);
    *excess -= cut;
}

static void print_head(struct text *out, const struct term *term, size_t excess)
{
    if (term->cast.length > 0) {
        text_add_string(out, "(");
        text_add(out, term->cast);
        text_add_string(out, ")");
    }
    if (term->scope.length > 0) {
        print_name(out, term->scope, &excess);
        text_add_string(out, "::");
    }
    print_name(out, term->name, &excess);
}

static void print_term(struct text *out, const struct terms *terms, int index, size_t excess)
{
    const struct term *term = &terms->at[index];
    bool has_children = false;
    for (int i = index + 1; i < term->end; i++)
        has_children |= terms->at[i].shown;
    print_head(out, term, has_children ? 0 : excess);

    const char *separator = "<";
    for (int i = index + 1; i < term->end; i = terms->at[i].shown ? terms->at[i].end : i + 1) {
        if (terms->at[i].shown) {
            text_add_string(out, separator);
            print_term(out, terms, i, excess);
            separator = terms->no_spaces ? "," : ", ";
        }
    }
    if (has_children)
        text_add_string(out, ">");
    text_add_string(out, term->suffix);
}

static void print_label(struct text *out, struct terms *terms, size_t limit)
{
    fit_terms(terms, limit);
    print_term(out, terms, 0, 0);
    if (out->length > limit) {
        size_t excess = out->length - limit;
        out->length = 0;
        print_term(out, terms, 0, excess);
    }
    if (out->length > limit) { /* nothing was left to cut */
        out->length = 0;
        text_add_elided(out, terms->at[0].name, limit);
    }
}

static void label_demangled(struct text *out, struct span name, size_t limit)
{
    struct syntax syntax = {0};
    const struct node *kernel = syntax_parse(&syntax, name);
    if (kernel && kernel->part) {
        struct terms *terms = malloc(sizeof *terms);
        if (terms) {
            terms_collect(terms, &syntax, kernel);
            print_label(out, terms, limit);
        }
        out->failed |= !terms;
        free(terms);
    }
    out->failed |= syntax.failed;
    syntax_free(&syntax);
}

/* For a symbol that does not demangle, lists its identifiers as "function<one, two>". */
static void list_identifiers(const char *mangled, struct text *name)
{
    const char *at;
    text_add(name, mangled_function(mangled, &at));
    const char *separator = "<";
    for (int count = 0; name->length > 0 && *at && count < LISTED_NAMES_MAX;) {
        struct span found;
        const char *after = at;
        bool starts_name = is_digit(*at) && !is_digit(at[-1]) && !strchr("STA", at[-1]) &&
                           at[-2] != 'L' && mangled_next_name(&after, &found);
        at = starts_name ? after : at + 1;
        /* A name that is directly followed by another name is a namespace. */
        if (starts_name && found.length > 2 && !is_digit(*at) && !words_is_build_detail(found)) {
            text_add_string(name, separator);
            text_add(name, found);
            separator = ", ";
            count++;
        }
    }
}

char *names_label_within(const char *symbol, size_t limit)
{
    const char *mangled = mangled_start(symbol);
    struct text name = {0};
    struct text label = {0};
    if (dsl_label(symbol, limit, &label))
        return text_finish(&label);
    if (!mangled)
        return strdup(symbol);

    if (!demangle_into(mangled, DEMANGLE_NAME, &name) && strlen(mangled) > limit)
        list_identifiers(mangled, &name);
    if (name.length > 0)
        label_demangled(&label, text_span(&name), limit);
    if (label.length == 0)
        text_add_elided(&label, span_of(mangled), limit);
    label.failed |= name.failed;
    free(name.bytes);
    return text_finish(&label);
}

char *names_label(const char *symbol)
{
    return names_label_within(symbol, NAMES_LABEL_MAX);
}
