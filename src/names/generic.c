// Tells generic names, and generic beginnings of names, from those that identify something.
#include "names/mangled.h"
#include "names/origin.h"
#include "names/words.h"

// Many kernels of unrelated authors begin with these.
static bool is_common_start(struct span word)
{
    static const char *const common[] = {
        "add",    "batch",  "batched", "block",  "calc",   "conv", "copy",    "elementwise",
        "fill",   "find",   "fused",   "gather", "gemm",   "get",  "init",    "make",
        "matmul", "matrix", "mul",     "reduce", "scale",  "scan", "scatter", "set",
        "sort",   "std",    "sum",     "test",   "update", "vec",  "vector",  "void",
    };
    for (size_t i = 0; i < sizeof common / sizeof *common; i++)
        if (span_is(word, common[i]))
            return true;
    return false;
}

// The "mylib" of "mylib_blur" and "_mylib_blur"; empty if no more words follow.
static struct span leading_word(struct span name)
{
    const char *start = name.start;
    while (start < span_end(name) && *start == '_')
        start++;
    const char *end = memchr(start, '_', (size_t)(span_end(name) - start));
    return span_between(start, end ? end : start);
}

size_t names_prefix_length(const char *symbol, const char **start)
{
    const char *mangled = mangled_start(symbol);
    struct span prefix = leading_word(span_of(mangled ? "" : symbol));
    if (mangled) {
        const char *rest;
        struct span function = mangled_function(mangled, &rest);
        const char *at = mangled_names(mangled);
        while (mangled_next_name(&at, &prefix) && prefix.start < function.start &&
               words_is_build_detail(prefix))
            continue;
        if (prefix.start == function.start)
            prefix = leading_word(function);
    }
    struct words words = words_classify(prefix);
    bool generic =
        prefix.length < 2 || words.count == 0 || words.generic || is_common_start(prefix);
    *start = generic ? symbol : prefix.start;
    return generic ? 0 : prefix.length;
}

static bool is_empty_name(struct span name)
{
    static const char *const placeholders[] = {"foo", "bar", "baz", "test", "tmp", "mykernel"};
    if (span_starts_with(name, "triton_"))
        name = span_between(name.start + strlen("triton_"), span_end(name));
    while (name.length > 0 && (is_digit(span_end(name)[-1]) || span_end(name)[-1] == '_'))
        name.length--;
    for (size_t i = 0; i < sizeof placeholders / sizeof *placeholders; i++)
        if (span_is(name, placeholders[i]) ||
            (span_starts_with(name, placeholders[i]) &&
             span_is(span_between(name.start + strlen(placeholders[i]), span_end(name)),
                     "_kernel")))
            return true;
    return name.length <= 1 || words_classify(name).generic;
}

bool names_tells_nothing(const char *symbol)
{
    const char *mangled = mangled_start(symbol);
    if (!mangled)
        return is_empty_name(span_of(symbol));

    const char *rest;
    struct span function = mangled_function(mangled, &rest);
    if (function.length == 0 || !is_empty_name(function))
        return false;
    // A namespace, or a class among the template arguments, can still tell.
    struct span name;
    const char *at = mangled_names(mangled);
    while (mangled_next_name(&at, &name) && name.start < function.start)
        if (!words_is_build_detail(name) && !is_empty_name(name) && !span_is(name, "cudapy"))
            return false;
    if (*rest != 'I')
        return true;
    for (at = rest + 1; *at && *at != 'E'; at++) {
        if (*at == 'L' && is_lower(at[1]))
            at += strcspn(at, "E") - (strchr(at, 'E') == NULL);
        else if (!is_lower(*at) && *at != 'P' && *at != 'K')
            return false;
    }
    return true;
}
