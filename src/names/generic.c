/* Decides whether a kernel's name, or its namespace, is too generic to identify anything. */
#include "names/mangled.h"
#include "names/origin.h"
#include "names/words.h"

struct span names_namespace(const char *symbol)
{
    const char *mangled = mangled_start(symbol);
    if (!mangled)
        return span_of("");
    const char *rest;
    struct span function = mangled_function(mangled, &rest);
    struct span name;
    for (const char *at = mangled_names(mangled);
         mangled_next_name(&at, &name) && name.start < function.start;) {
        if (words_is_build_detail(name))
            continue;
        struct words words = words_classify(name);
        return words.count == 0 || words.generic || span_is(name, "std") ? span_of("") : name;
    }
    return span_of("");
}

static bool is_generic_name(struct span name)
{
    if (span_starts_with(name, "triton_"))
        name = span_between(name.start + strlen("triton_"), span_end(name));
    while (name.length > 0 && (is_digit(span_end(name)[-1]) || span_end(name)[-1] == '_'))
        name.length--;
    struct span stem = name;
    if (span_ends_with(stem, "_kernel"))
        stem.length -= strlen("_kernel");
    return span_is_one_of(stem, "foo bar baz test tmp mykernel") || name.length <= 1 ||
           words_classify(name).generic;
}

bool names_is_generic(const char *symbol)
{
    const char *mangled = mangled_start(symbol);
    if (!mangled)
        return is_generic_name(span_of(symbol));

    const char *rest;
    struct span function = mangled_function(mangled, &rest);
    if (function.length == 0 || !is_generic_name(function))
        return false;
    /* A namespace, or a class among the template arguments, can still identify the kernel. */
    struct span name;
    const char *at = mangled_names(mangled);
    while (mangled_next_name(&at, &name) && name.start < function.start)
        if (!words_is_build_detail(name) && !is_generic_name(name) && !span_is(name, "cudapy"))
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
