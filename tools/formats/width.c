/* Measures and breaks text by the width that it takes in a terminal. */
#include "formats/width.h"

#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <wchar.h>

enum {
    ESCAPE_WIDTH = 4
};

/* Returns the letter's size in bytes. One that the locale lacks is as wide as its escapes. */
static size_t next_letter(const char *text, size_t *width)
{
    *width = 1;
    if ((unsigned char)*text < 0x80)
        return 1;
    wchar_t letter;
    size_t size = mbrtowc(&letter, text, strnlen(text, MB_CUR_MAX), &(mbstate_t){0});
    if (size > MB_CUR_MAX) {
        *width = ESCAPE_WIDTH;
        return 1;
    }
    *width = wcwidth(letter) < 0 ? size * ESCAPE_WIDTH : (size_t)wcwidth(letter);
    return size;
}

char *text_for_terminal(const char *bytes)
{
    char *printable = text_printable(bytes);
    char *text = must(malloc(ESCAPE_WIDTH * strlen(printable) + 1));
    char *end = text;
    for (const char *at = printable; *at;) {
        size_t width;
        size_t size = next_letter(at, &width);
        for (size_t i = 0; i < size; i++, at++) {
            if (width == size * ESCAPE_WIDTH)
                end += snprintf(end, ESCAPE_WIDTH + 1, "\\x%02x", (unsigned char)*at);
            else
                *end++ = *at;
        }
    }
    *end = '\0';
    free(printable);
    return text;
}

size_t text_width(const char *text)
{
    size_t total = 0;
    for (size_t width; *text; total += width)
        text += next_letter(text, &width);
    return total;
}

size_t text_fit(const char *text, size_t width)
{
    size_t length = 0;
    for (size_t used = 0, letter_width; text[length];) {
        size_t size = next_letter(text + length, &letter_width);
        used += letter_width;
        if (used > width)
            break;
        length += size;
    }
    return length;
}

size_t text_break(const char *text, size_t width)
{
    size_t length = width ? text_fit(text, width) : strlen(text);
    if (!text[length])
        return length;
    const char *space = memrchr(text, ' ', length + 1);
    if (space && 3 * (size_t)(space - text) > length)
        return space - text;
    return length ? length : next_letter(text, &width);
}
