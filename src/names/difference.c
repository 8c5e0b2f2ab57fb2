/* Extracts namespaces, parameter types and single words from a kernel's name. */
#include "names/difference.h"

#include "names/demangle.h"
#include "names/mangled.h"
#include "names/syntax.h"
#include "names/words.h"

#include <stdlib.h>

static bool label_starts_with_scope(const char *label, struct span scope)
{
    return strncmp(label, scope.start, scope.length) == 0 && label[scope.length] == ':';
}

void difference_scope(const char *symbol, const char *label, struct text *out)
{
    const char *mangled = mangled_start(symbol);
    if (!mangled)
        return;
    const char *rest;
    struct span function = mangled_function(mangled, &rest);
    struct span scope;
    const char *at = mangled_names(mangled);
    while (mangled_next_name(&at, &scope) && scope.start < function.start &&
           !label_starts_with_scope(label, scope)) {
        if (!words_is_build_detail(scope)) {
            text_add(out, scope);
            text_add_string(out, "::");
        }
    }
}

static void add_without_scopes(struct text *out, struct span types)
{
    static const char anonymous[] = "(anonymous namespace)::";
    for (const char *at = types.start; at < span_end(types);) {
        const char *end = at;
        while (end < span_end(types) && is_name_char(*end))
            end++;
        struct span rest = span_between(end, span_end(types));
        if (span_starts_with(rest, anonymous)) {
            at = end + strlen(anonymous);
        } else if (span_starts_with(rest, "::") && end > at) {
            at = end + 2;
        } else {
            end += end == at;
            text_add(out, span_between(at, end));
            at = end;
        }
    }
}

void difference_parameters(const char *symbol, const char *label, struct text *out)
{
    (void)label;
    const char *mangled = mangled_start(symbol);
    struct text name = {0};
    struct syntax syntax = {0};
    if (mangled && demangle_into(mangled, DEMANGLE_SIGNATURE, &name)) {
        const struct node *kernel = syntax_parse(&syntax, text_span(&name));
        if (kernel && kernel->part && kernel->part->is_function && !strstr(name.bytes, "{lambda")) {
            text_add_string(out, "(");
            add_without_scopes(out, kernel->part->parameters);
            text_add_string(out, ")");
        }
    }
    out->failed |= name.failed || syntax.failed;
    syntax_free(&syntax);
    free(name.bytes);
}

/* Spaces and stars count, so that "unsigned int const*" stays in one piece. */
static bool is_detail_char(char c)
{
    return is_name_char(c) || c == ' ' || c == '*' || c == '#' || c == '-';
}

struct span difference_at(const char *demangled, size_t offset)
{
    const char *start = demangled + offset;
    if (*start == '\0')
        return span_of("");
    const char *end = start;
    while (start > demangled && is_detail_char(start[-1]))
        start--;
    while (is_detail_char(*end))
        end++;
    while (start < end && *start == ' ')
        start++;
    while (end > start && end[-1] == ' ')
        end--;
    struct span detail = span_between(start, end);
    if (end[0] == ':' && end[1] == ':' && (words_classify(detail).all & WORD_FILLER)) {
        start = end + 2; /* a namespace such as "detail" says less than the name after it */
        for (end = start; is_name_char(*end); end++)
            continue;
        detail = span_between(start, end);
    }
    bool is_scope = *end == ':';
    bool is_tag = start > demangled && start[-1] == ':' && *end == ']'; /* "[abi:hash]" */
    return is_tag || (is_scope && words_is_build_detail(detail)) ? span_of("") : detail;
}
