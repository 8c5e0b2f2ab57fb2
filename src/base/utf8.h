/* Code points to UTF-8, whatever the host's locale. */
#pragma once

#include <stdint.h>

enum {
    UTF8_MAX = 4
};

/* Returns the new end. U+DC80 to U+DCFF become single bytes, as in Python's file names. */
static inline char *utf8_put(char *out, uint32_t letter)
{
    if (letter < 0x80 || (letter >= 0xdc80 && letter <= 0xdcff)) {
        *out++ = (char)letter;
        return out;
    }
    int following = letter < 0x800 ? 1 : letter < 0x10000 ? 2 : 3;
    *out++ = (char)(0xff80 >> following | letter >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (letter >> 6 * following & 0x3f));
    return out;
}
