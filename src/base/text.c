/* Formats, escapes and pools strings for the kprof command. */
#include "base/text.h"

#include <locale.h>
#include <stdarg.h>
#include <stdio.h>
#include <wchar.h>

enum {
    LAST_CODE_POINT = 0x10ffff,
    ESCAPE_SIZE = 4
};

void *must(void *allocation)
{
    if (!allocation) {
        fputs("kprof: out of memory\n", stderr);
        exit(2);
    }
    return allocation;
}

char *text_format_list(const char *format, va_list arguments)
{
    char *text = NULL;
    return must(vasprintf(&text, format, arguments) < 0 ? NULL : text);
}

char *text_format(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    return text;
}

/* True for the C0 and C1 controls, DEL, and the Unicode characters that reorder or break a line. */
static bool is_control(wchar_t letter)
{
    return letter < ' ' || (letter >= 0x7f && letter < 0xa0) ||
           (letter >= 0x2028 && letter <= 0x202e) || (letter >= 0x2066 && letter <= 0x2069);
}

static char *escaped(const char *bytes, bool controls_too)
{
    size_t plain = 0;
    while (bytes[plain] >= ' ' && bytes[plain] < 0x7f)
        plain++;
    if (!bytes[plain])
        return must(strdup(bytes));

    static locale_t utf8;
    if (!utf8)
        utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", NULL);
    locale_t before = uselocale(utf8);

    size_t left = strlen(bytes);
    char *text = must(malloc(ESCAPE_SIZE * left + 1));
    char *end = text;
    while (left) {
        wchar_t letter = 0;
        size_t size = mbrtowc(&letter, bytes, left, &(mbstate_t){0});
        if (size > left || letter > LAST_CODE_POINT || (controls_too && is_control(letter))) {
            size = 1;
            end += snprintf(end, ESCAPE_SIZE + 1, "\\x%02x", (unsigned char)*bytes);
        } else {
            end = mempcpy(end, bytes, size);
        }
        bytes += size;
        left -= size;
    }
    *end = '\0';
    uselocale(before);
    return text;
}

char *text_valid(const char *bytes)
{
    return escaped(bytes, false);
}

char *text_printable(const char *bytes)
{
    return escaped(bytes, true);
}

void text_join(char **text, const char *separator, char *more)
{
    char *joined =
        *text && **text ? text_format("%s%s%s", *text, separator, more) : must(strdup(more));
    free(*text);
    free(more);
    *text = joined;
}

const char *text_pool_add(struct index *pool, const char *bytes)
{
    if (!bytes)
        return NULL;
    union index_value *slot = SLOT(pool, digest_of_text(bytes));
    if (!slot->pointer)
        slot->pointer = text_valid(bytes);
    return slot->pointer;
}

const char *text_pool_take(struct index *pool, char *bytes)
{
    const char *kept = text_pool_add(pool, bytes);
    free(bytes);
    return kept;
}

bool set_add(struct index *set, const void *key, size_t size)
{
    return SLOT(set, digest_of(key, size, 0))->number++ == 0;
}
