/* Encodes code points as UTF-8, whatever the profiled program's locale is. */
#pragma once

#include <stdint.h>

enum {
    UTF8_MAX = 4
};

/* Writes up to UTF8_MAX bytes, and returns their end. U+DC80 to U+DCFF become single bytes, since
 * Python uses them for the bytes of a file name that are not UTF-8. */
static inline char *utf8_put(char *out, uint32_t code_point)
{
    if (code_point < 0x80 || (code_point >= 0xdc80 && code_point <= 0xdcff)) {
        *out++ = (char)code_point;
        return out;
    }
    int following = code_point < 0x800 ? 1 : code_point < 0x10000 ? 2 : 3;
    *out++ = (char)(0xff80 >> following | code_point >> 6 * following);
    while (following--)
        *out++ = (char)(0x80 | (code_point >> 6 * following & 0x3f));
    return out;
}
