/* Removes the parts of a symbol that depend on the build: hashes and versioned namespaces. */
#include "names/identity.h"

#include "names/demangle.h"
#include "names/mangled.h"

#include <stdlib.h>

#define ANONYMOUS "_GLOBAL__N_"
#define INTERNAL "_INTERNAL_"

enum {
    HASH_DIGITS = 8,
};

/* Inline namespaces that hold a version: the enclosing namespace, and how their name starts. */
static const struct {
    const char *parent, *tag;
} versions[] = {
    {"thrust::", "THRUST_"}, {"thrust::", "_V_"}, {"cub::", "CUB_"},
    {"cub::", "_V_"},        {"cuda::", "__"},    {"cuda::std::", "__"},
};

/* Returns the file name in a namespace that nvcc made up. After nvcc's prefix come a hash, the
 * length of the file name, and that name. */
static struct span file_at(const char *name)
{
    const char *hash = string_starts_with(name, ANONYMOUS "_") ? name + strlen(ANONYMOUS "_")
                       : string_starts_with(name, INTERNAL)    ? name + strlen(INTERNAL)
                                                               : "";
    if (strspn(hash, "0123456789abcdef") != HASH_DIGITS || hash[HASH_DIGITS] != '_')
        return span_of("");
    char *end;
    size_t length = strtoul(hash + HASH_DIGITS + 1, &end, 10);
    return *end == '_' && strnlen(end + 1, length) == length ? (struct span){end + 1, length}
                                                             : span_of("");
}

static bool is_internal(const char *name)
{
    return string_starts_with(name, INTERNAL) && file_at(name).length;
}

static bool is_tagged(const char *name, const char *tag)
{
    return string_starts_with(name, tag) && is_digit(name[strlen(tag)]);
}

static bool ends_with_scope(struct span text, const char *scope)
{
    size_t length = strlen(scope);
    return span_ends_with(text, scope) &&
           (text.length == length || !is_name_char(text.start[text.length - length - 1]));
}

static bool is_build_scope(struct span before, const char *name)
{
    for (size_t i = 0; i < sizeof versions / sizeof *versions; i++)
        if (is_tagged(name, versions[i].tag) && ends_with_scope(before, versions[i].parent))
            return true;
    return is_internal(name);
}

/* The demangler has already taken the hash out of anonymous namespaces. */
static void add_demangled(struct text *identity, const char *name)
{
    const char *kept = name;
    for (const char *at = name; *at;) {
        const char *end = at;
        while (is_name_char(*end))
            end++;
        if (end > at && strncmp(end, "::", 2) == 0 && is_build_scope(span_between(name, at), at)) {
            text_add(identity, span_between(kept, at));
            kept = end + 2;
        }
        at = end > at ? end : at + 1;
    }
    text_add_string(identity, kept);
}

static bool is_mangled_build_scope(const char *name)
{
    return string_starts_with(name, ANONYMOUS) || is_internal(name) || is_tagged(name, "THRUST_") ||
           is_tagged(name, "CUB_") || is_tagged(name, "_V_");
}

/* Used for a symbol that does not demangle. The previous name may also end in digits, so a tag's
 * length is read as two digits. It is read as three only if the file name in the tag needs that. */
static void add_mangled(struct text *identity, const char *mangled)
{
    const char *kept = mangled;
    for (const char *at = mangled; *at; at++) {
        if (!is_digit(at[0]) || !is_digit(at[1]) || !is_mangled_build_scope(at + 2))
            continue;
        const char *digits = at - (at > kept && file_at(at + 2).length > strtoul(at, NULL, 10));
        const char *end = digits;
        struct span name;
        if (mangled_next_name(&end, &name)) {
            text_add(identity, span_between(kept, digits));
            text_add_string(identity, "?");
            kept = end;
            at = end - 1;
        }
    }
    text_add_string(identity, kept);
}

char *names_identity(const char *symbol)
{
    const char *mangled = mangled_start(symbol);
    if (!mangled)
        return strdup(symbol);
    struct text identity = {0};
    struct text name = {0};
    /* A final dot means that the name was cut. */
    if (demangle_into(mangled, DEMANGLE_SIGNATURE, &name) && !span_ends_with(text_span(&name), "."))
        add_demangled(&identity, name.bytes);
    else
        add_mangled(&identity, mangled);
    identity.failed |= name.failed;
    free(name.bytes);
    return text_finish(&identity);
}

struct span names_source_file(const char *symbol)
{
    const char *marker = strstr(symbol, ANONYMOUS) ?: strstr(symbol, INTERNAL);
    return marker && mangled_start(symbol) ? file_at(marker) : span_of("");
}
