/* Walks a kernel's syntax tree and adds a term for each class, lambda and value in it. */
#include "names/terms.h"

#include "names/words.h"

#include <stdio.h>

static void add_node(struct terms *terms, const struct node *node, int parent);

/* Numba ends a name with "$" and a counter; other generators end it with a hash. */
static struct span without_serial(struct span name)
{
    const char *tail = span_end(name);
    while (tail > name.start && tail[-1] != '_' && tail[-1] != '$')
        tail--;
    struct span serial = span_between(tail, span_end(name));
    if (tail - name.start < 2 || serial.length == 0)
        return name;
    bool is_serial = (tail[-1] == '$' && is_digit(*tail)) || words_is_hash(serial);
    return is_serial ? span_between(name.start, tail - 1) : name;
}

/* Returns the new term's index, or -1 when there is no room. */
static int add_term(struct terms *terms, enum role role, struct span name, int parent)
{
    if (terms->count == TERMS_MAX)
        return -1;
    int index = terms->count++;
    terms->at[index] = (struct term){.role = role, .name = name, .source = name, .parent = parent};
    for (int ancestor = index; ancestor >= 0; ancestor = terms->at[ancestor].parent)
        terms->at[ancestor].end = terms->count;
    return index;
}

/* Adds the template arguments of `part`, then those of its enclosing classes. */
static void add_arguments(struct terms *terms, const struct part *part, int parent)
{
    for (; part && !part->lambda; part = part->outer) {
        for (const struct node *node = part->arguments; node && terms->count < TERMS_MAX;
             node = node->next)
            add_node(terms, node, parent);
        if (part->outer && part->outer->is_function)
            break;
    }
}

/* Returns the nearest enclosing name that is neither filler nor a detail of the build, or NULL. */
static const struct part *informative_scope(const struct part *part)
{
    for (part = part->outer; part; part = part->outer)
        if (part->name.length > 0 && !(words_classify(part->name).all & WORD_FILLER) &&
            !words_is_build_detail(part->name))
            return part;
    return NULL;
}

static bool is_number_type(const struct node *node)
{
    return node->part && !node->is_function_type &&
           words_is_number_type(node->part->name, words_classify(node->part->name));
}

static bool is_integer_type(const struct node *node)
{
    struct span name = node->part->name;
    return span_is(name, "int") || span_contains(name, "long") || span_is(name, "unsigned int");
}

/* Returns the value of a literal, or of a type such as Int<4> or integral_constant<int, 4>. */
static struct span constant_of(const struct node *node)
{
    if (!node->part)
        return node->value;
    const struct node *argument = node->part->arguments;
    struct span name = node->part->name;
    if (argument && argument->next && span_is(name, "integral_constant"))
        return argument->next->value;
    if (argument && !argument->next && (span_is(name, "C") || span_is(name, "Int")))
        return argument->value;
    return span_of("");
}

static bool add_extents(struct terms *terms, const struct node *extents, int parent)
{
    char spelling[sizeof terms->at->spelling];
    size_t length = 0;
    for (const struct node *extent = extents; extent; extent = extent->next) {
        struct span value = constant_of(extent);
        if (value.length == 0 || length + value.length >= sizeof spelling)
            return false;
        memcpy(spelling + length, value.start, value.length);
        length += value.length;
        spelling[length++] = 'x';
    }
    int index = add_term(terms, ROLE_EXTENTS, span_of(""), parent);
    if (index >= 0) {
        struct term *term = &terms->at[index];
        term->name = (struct span){memcpy(term->spelling, spelling, length), length - 1};
    }
    return true;
}

static void add_value(struct terms *terms, const struct node *node, struct span value, int parent)
{
    int index = add_term(terms, ROLE_VALUE, value, parent);
    const struct node *type = syntax_parse(terms->syntax, node->cast);
    if (index >= 0 && type && type->part && !is_number_type(type))
        terms->at[index].cast = type->part->name;
}

/* Returns "Conv2dWgrad" for Conv2dWgrad...Iterator. In a CUTLASS convolution, only the names of the
 * input iterators say which pass it is. */
static struct span convolution_pass(struct span name)
{
    if (!span_starts_with(name, "Conv") || name.length < 7 || !is_digit(name.start[4]) ||
        !span_contains(name, "Iterator"))
        return span_of("");
    const char *end = name.start + strlen("Conv2dW");
    while (end < span_end(name) && is_lower(*end))
        end++;
    return span_between(name.start, end);
}

static void set_scope(struct term *term, const struct part *scope, bool needed)
{
    term->scope = scope->name;
    while (term->scope.length > 1 && term->scope.start[0] == '_')
        term->scope = span_between(term->scope.start + 1, span_end(term->scope));
    term->needs_scope = needed;
}

static void add_class(struct terms *terms, const struct node *node, int parent)
{
    const struct part *part = node->part;
    struct words words = words_classify(part->name);
    if ((words.last & WORD_EXTENTS) && part->arguments && part->arguments->next &&
        add_extents(terms, part->arguments, parent))
        return;
    struct span pass = convolution_pass(part->name);
    if (pass.length > 0) {
        add_term(terms, ROLE_FUNCTOR, pass, parent);
        return;
    }
    if (words.generic && !part->arguments && part->outer && part->outer->arguments) {
        part = part->outer; /* less<int>::type */
        words = words_classify(part->name);
    }

    enum role role = node->is_address ? ROLE_FUNCTOR : role_of_class(part, words);
    if (node->is_function_type)
        role = ROLE_BOILERPLATE;
    terms->has_generated_types |= node->is_function_type || role_is_tuning(part, words);
    int index = add_term(terms, role, without_serial(part->name), parent);
    if (index < 0)
        return;
    struct term *term = &terms->at[index];
    term->source = node->source;
    memset(term->suffix, '*', node->pointers < 3 ? node->pointers : 3);
    bool is_generic = words.generic && (role == ROLE_FUNCTOR || role == ROLE_CLASS);
    const struct part *scope = is_generic ? informative_scope(part) : NULL;
    if (scope)
        set_scope(term, scope, true);
    add_arguments(terms, part, index);
}

/* A lambda, and the lambdas between it and its enclosing function. */
struct lambda {
    const struct part *function; /* NULL at namespace scope */
    struct span parameters;
    unsigned numbers[3]; /* innermost first */
    unsigned count;
    unsigned bare_outer_count; /* outer lambdas with no parameters; dispatch macros make these */
};

static struct lambda read_lambda(const struct part *part)
{
    struct lambda lambda = {.parameters = part->parameters};
    for (; part; part = part->outer) {
        if (part->lambda) {
            lambda.bare_outer_count += lambda.count > 0 && part->parameters.length == 0;
            if (lambda.count < sizeof lambda.numbers / sizeof *lambda.numbers)
                lambda.numbers[lambda.count++] = part->lambda;
        } else if (!part->outer || !part->outer->lambda) { /* not a lambda's own operator() */
            break;
        }
    }
    lambda.function = part;
    return lambda;
}

/* Writes "#2", or "#2.1" for the first lambda inside the second. Leading 1s are dropped. */
static void format_lambda_numbers(const struct lambda *lambda, char suffix[TERM_SUFFIX_SIZE])
{
    unsigned count = lambda->count;
    while (count > 2 && lambda->numbers[count - 1] == 1)
        count--;
    int length = 0;
    for (char mark = '#'; count > 0 && length < TERM_SUFFIX_SIZE - 8; mark = '.')
        length += snprintf(suffix + length, 8, "%c%u", mark, lambda->numbers[--count]);
}

static bool is_callable(const struct node *node)
{
    if (!node->part || node->is_function_type)
        return false;
    return node->part->lambda || span_starts_with(node->part->name, "__nv_dl_") ||
           span_starts_with(node->part->name, "__nv_hdl_") ||
           role_of_class(node->part, words_classify(node->part->name)) == ROLE_FUNCTOR;
}

static bool is_plain_class(const struct node *node)
{
    return node->part && role_of_class(node->part, words_classify(node->part->name)) == ROLE_CLASS;
}

/* If `function` is a launcher like parallel_for<F>(n, F), whose lambda only calls F, adds F and
 * returns true. */
static bool add_forwarded(struct terms *terms, const struct part *function, int parent)
{
    struct words words = words_classify(function->name);
    if (!words.generic)
        return false;
    bool is_launcher = words.count >= 3 && function->arguments && !function->arguments->next;
    int before = terms->count;
    for (const struct node *node = function->arguments; node; node = node->next)
        if (is_callable(node) || (is_launcher && is_plain_class(node)))
            add_node(terms, node, parent);
    terms->forwarded |= terms->count > before;
    return terms->count > before;
}

static bool looks_like_class(const struct part *part)
{
    for (size_t i = 0; i < part->name.length; i++)
        if (is_upper(part->name.start[i]))
            return true;
    return part->arguments != NULL;
}

static int add_enclosing_function(struct terms *terms, const struct part *function, int parent)
{
    const struct part *with_arguments = function;
    if (function && span_is(function->name, "operator") && function->outer)
        function = function->outer;
    struct span name = function ? without_serial(function->name) : span_of("lambda");
    int index = add_term(terms, ROLE_LAMBDA, name, parent);
    if (index < 0 || !function)
        return index;

    struct term *term = &terms->at[index];
    const struct part *scope = informative_scope(function);
    bool is_method = scope && scope == function->outer && function->is_function &&
                     (function->is_const || looks_like_class(scope));
    bool is_generic = scope && words_classify(name).generic && !span_is(name, "main");
    if (is_generic || (is_method && !span_equal(scope->name, name)))
        set_scope(term, scope, is_generic);
    add_arguments(terms, with_arguments, index);
    return index;
}

/* True for an elementwise lambda, which is labelled with the types of its values. Any other lambda
 * is a loop body, and is labelled with its number. */
static bool maps_values(const struct terms *terms, const struct lambda *lambda,
                        const struct node *first)
{
    if (!first || !is_number_type(first) || first->pointers > 0)
        return false;
    if (!is_integer_type(first))
        return lambda->count == 1 || lambda->bare_outer_count > 0;
    return lambda->bare_outer_count >= 2 && !span_contains(terms->at[0].name, "index");
}

static void add_lambda(struct terms *terms, struct lambda lambda, struct span source, int parent)
{
    terms->has_generated_types = true;
    if (lambda.function && add_forwarded(terms, lambda.function, parent))
        return;
    int index = add_enclosing_function(terms, lambda.function, parent);
    if (index < 0)
        return;
    terms->at[index].source = source;

    const struct node *parameters = syntax_parse(terms->syntax, lambda.parameters);
    if (maps_values(terms, &lambda, parameters)) {
        lambda.count = lambda.numbers[0] > 1;
        for (const struct node *node = parameters; node; node = node->next)
            if (is_number_type(node))
                add_node(terms, node, parent);
    }
    format_lambda_numbers(&lambda, terms->at[index].suffix);
}

/* In host code, nvcc names a device lambda __nv_dl_wrapper_t<__nv_dl_tag<type, &function, number>,
 * ...>. */
static bool add_extended_lambda(struct terms *terms, const struct node *node, int parent)
{
    if (!span_starts_with(node->part->name, "__nv_"))
        return false;
    for (const struct node *tag = node->part->arguments; tag; tag = tag->next) {
        if (!tag->part || !span_starts_with(tag->part->name, "__nv_dl_"))
            continue;
        struct lambda lambda = {.count = 1};
        for (const struct node *field = tag->part->arguments; field; field = field->next) {
            if (field->is_address)
                lambda.function = field->part;
            for (size_t i = 0; i < field->value.length && i < 6; i++)
                lambda.numbers[0] = 10 * lambda.numbers[0] + (field->value.start[i] & 0xf);
        }
        add_lambda(terms, lambda, node->source, parent);
        return true;
    }
    return false;
}

static void add_node(struct terms *terms, const struct node *node, int parent)
{
    struct span value = constant_of(node);
    const struct part *part = node->part;
    if (value.length > 0)
        add_value(terms, node, value, parent);
    else if (!part)
        return;
    else if (span_is(part->name, "true") || span_is(part->name, "false"))
        add_value(terms, node, part->name, parent);
    else if (part->lambda)
        add_lambda(terms, read_lambda(part), node->source, parent);
    else if (!add_extended_lambda(terms, node, parent))
        add_class(terms, node, parent);
}

static bool is_operation_or_class(const struct term *term)
{
    return term_is_operation(term) || term->role == ROLE_CLASS;
}

void terms_collect(struct terms *terms, struct syntax *syntax, const struct node *kernel)
{
    terms->syntax = syntax;
    terms->count = 0;
    terms->has_generated_types = false;
    terms->forwarded = false;
    terms->no_spaces = false;

    const struct part *part = kernel->part;
    while (part->outer &&
           (part->name.length == 0 || words_is_hash(part->name) || span_is(part->name, "operator")))
        part = part->outer;
    add_term(terms, ROLE_KERNEL, part->lambda ? span_of("lambda") : without_serial(part->name), -1);
    add_arguments(terms, part, 0);

    bool is_filler = words_classify(part->name).all & WORD_FILLER;
    const struct part *scope = is_filler ? informative_scope(part) : NULL;
    /* The outermost namespace usually names a library, and an inner one the operation. */
    if (scope &&
        ((scope == part->outer && scope->outer) || !terms_contain(terms, 0, is_operation_or_class)))
        set_scope(&terms->at[0], scope, true);
}
