/* Parses the length-prefixed names of the Itanium C++ ABI. */
#include "names/mangled.h"

enum {
    LENGTH_DIGITS_MAX = 8,
};

static bool read_length(const char **cursor, size_t *length)
{
    const char *at = *cursor;
    size_t value = 0;
    while (is_digit(*at) && at - *cursor < LENGTH_DIGITS_MAX)
        value = 10 * value + (size_t)(*at++ - '0');
    *cursor = at;
    *length = value;
    return value > 0 && !is_digit(*at);
}

const char *mangled_start(const char *symbol)
{
    static const char prefix[] = "__nv_static_";
    if (string_starts_with(symbol, prefix)) {
        size_t length;
        symbol += sizeof prefix - 1;
        if (!read_length(&symbol, &length) || strnlen(symbol, length + 2) < length + 2 ||
            symbol[0] != '_' || symbol[length + 1] != '_')
            return NULL;
        symbol += length + 2;
    }
    return symbol[0] == '_' && symbol[1] == 'Z' ? symbol : NULL;
}

const char *mangled_names(const char *mangled)
{
    return mangled + 2 + strspn(mangled + 2, "NKL");
}

bool mangled_next_name(const char **cursor, struct span *name)
{
    const char *at = *cursor + (**cursor == 'L'); /* marks internal linkage */
    size_t length;
    if (!read_length(&at, &length) || strnlen(at, length) < length)
        return false;
    *name = (struct span){at, length};
    *cursor = at + length;
    return true;
}

struct span mangled_function(const char *mangled, const char **rest)
{
    struct span name = span_of("");
    *rest = mangled_names(mangled);
    /* Outside "N...E", a second name is already the type of a parameter. */
    bool nested = mangled[2] == 'N';
    while (mangled_next_name(rest, &name) && nested)
        continue;
    return name;
}
