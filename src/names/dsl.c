/* Reads the kernel names that Julia, the CuTe DSL and Numba make, which are not those of C++. */
#include "names/dsl.h"

#include "names/mangled.h"

#define CUTE_PREFIX "kernel_cutlass_"

enum {
    MOST_WORDS = 8
};

/* The words that a label may list after the name, each once and the most useful first. */
struct word_list {
    struct span at[MOST_WORDS];
    size_t count;
};

static void add_word(struct word_list *words, struct span word)
{
    for (size_t i = 0; i < words->count; i++)
        if (span_equal(words->at[i], word))
            return;
    if (word.length && words->count < MOST_WORDS)
        words->at[words->count++] = word;
}

/* Prints "name<one, two>" with the words that fit. */
static void print_label(struct text *label, struct span name, const struct word_list *words,
                        size_t limit)
{
    text_add_elided(label, name, limit);
    const char *separator = "<";
    for (size_t i = 0; i < words->count; i++) {
        if (label->length + strlen(separator) + words->at[i].length >= limit)
            continue;
        text_add_string(label, separator);
        text_add(label, words->at[i]);
        separator = ", ";
    }
    text_add_string(label, *separator == '<' ? "" : ">");
}

bool dsl_is_julia(const char *symbol)
{
    return string_starts_with(symbol, "_Z") && is_digit(symbol[2]) &&
           (strstr(symbol, "15CuKernelContext") || strstr(symbol, "13CuDeviceArrayI") ||
            strstr(symbol, "16CompilerMetadataI"));
}

/* Julia's symbols often break the rules of C++, so they are scanned and not demangled. */
static bool next_julia_name(const char **at, struct span *name)
{
    while (**at) {
        if (is_digit(**at) && mangled_next_name(at, name))
            return true;
        char kind = *(*at)++;
        if (kind == 'L' && is_lower(**at))
            *at += strcspn(*at, "E");
        else if (kind == 'S')
            *at += strspn(*at, "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ");
    }
    return false;
}

static bool is_anonymous(struct span name)
{
    for (size_t i = 0; i < name.length; i++)
        if (name.start[i] != '_' && !is_digit(name.start[i]))
            return false;
    return true;
}

static bool is_number_type(struct span name)
{
    return span_is_one_of(name, "BFloat16 Complex Float16 Float32 Float64 Int8 Int16 Int32 Int128 "
                                "UInt8 UInt16 UInt32 UInt64 UInt128");
}

/* The function and the element type of a Julia kernel are in the types of its parameters.
 * Functions have lower-case names. An operator or a closure has only '_' and digits. */
static void label_julia(const char *symbol, size_t limit, struct text *label)
{
    const char *at;
    struct span name = mangled_function(symbol, &at);
    struct word_list words = {0};
    struct word_list types = {0};
    for (struct span word; next_julia_name(&at, &word);) {
        if (span_is(word, "Broadcasted") && is_anonymous(name))
            name = span_of("broadcast");
        else if (is_number_type(word))
            add_word(&types, word);
        else if (!is_upper(*word.start) && !is_anonymous(word) && words.count < MOST_WORDS / 2)
            add_word(&words, word);
    }
    /* Int64 and Bool are also the types of indices and flags, so they count only when alone. */
    if (!types.count && strstr(symbol, "13CuDeviceArrayI5Int64"))
        add_word(&types, span_of("Int64"));
    if (!types.count && strstr(symbol, "13CuDeviceArrayI4Bool"))
        add_word(&types, span_of("Bool"));
    for (size_t i = 0; i < types.count; i++)
        add_word(&words, types.at[i]);
    print_label(label, name, &words, limit);
}

static const char *first_of(const char *text, const char *parts)
{
    const char *first = strchr(text, '\0');
    for (struct span part; span_next_word(&parts, " ", &part);)
        first = memmem(text, (size_t)(first - text), part.start, part.length) ?: first;
    return first;
}

/* The name is the function, and then each argument as Python prints it, without punctuation. For a
 * method the first argument is "<module.Class object at 0x...>". */
static void label_cute(const char *symbol, size_t limit, struct text *label)
{
    const char *start = symbol + strlen(CUTE_PREFIX);
    const char *end = first_of(start, "_object_at_ _tensor _Tiled _Copy");
    struct span name = span_between(start, end);
    struct word_list words = {0};
    if (string_starts_with(end, "_object_at_")) {
        const char *class = start;
        while (class < end && !is_upper(*class))
            class ++;
        if (class < end)
            name = span_between(class, end);
        /* A class may have more kernels than the usual one. */
        if (class < end && !string_starts_with(start, "kernel_"))
            add_word(&words, (struct span){start, strcspn(start, "_")});
    }
    for (const char *at = end; (at = strstr(at, "tensorptr"));) {
        at += strlen("tensorptr");
        struct span rest = {at, strnlen(at, 2 * MOST_WORDS)};
        const char *space = memmem(rest.start, rest.length, "gmem", strlen("gmem"))
                                ?: memmem(rest.start, rest.length, "generic", strlen("generic"));
        add_word(&words, span_between(at, space ? space : at));
    }
    print_label(label, name.length ? name : span_of(symbol), &words, limit);
}

bool dsl_label(const char *symbol, size_t limit, struct text *label)
{
    if (dsl_is_julia(symbol))
        label_julia(symbol, limit, label);
    else if (string_starts_with(symbol, CUTE_PREFIX))
        label_cute(symbol, limit, label);
    return label->length || label->failed;
}

/* Numba mangles the module's path as namespaces, and adds an ABI tag such as "v12". */
struct span dsl_numba_package(const char *symbol)
{
    if (!string_starts_with(symbol, "_ZN"))
        return span_of("");
    const char *at;
    struct span function = mangled_function(symbol, &at);
    struct span tag;
    bool is_tagged = *at++ == 'B' && mangled_next_name(&at, &tag) && tag.length > 1 &&
                     *tag.start == 'v' && is_digit(tag.start[1]);
    struct span package;
    at = mangled_names(symbol);
    if (!mangled_next_name(&at, &package) || package.start == function.start)
        return span_of("");
    if (span_is(package, "cudapy"))
        is_tagged = mangled_next_name(&at, &package) && package.start != function.start;
    /* Code from exec() is in the module "<dynamic>". */
    if (span_starts_with(package, "_3c"))
        package = span_of("__main__");
    return is_tagged ? package : span_of("");
}
