/* Decodes CPython's line tables: the format of 3.10, and that of 3.11 and later. */
#include "record/stacks/line_table.h"

#include <limits.h>

enum {
    NO_LINE_3_10 = 0x80,
    ENTRY_START = 0x80,
    FORM_NEXT_LINES = 10, /* 10, 11 and 12 move on by 0, 1 and 2 lines */
    FORM_NO_COLUMNS = 13,
    FORM_NO_LINE = 15,
    DIGIT_BITS = 6,
    DIGIT_MORE = 1 << DIGIT_BITS,
};

static int checked(int64_t line)
{
    return line >= 0 && line <= INT_MAX ? (int)line : -1;
}

/* Each entry is two bytes: the size of a piece of code, and the change of its line number. */
int line_in_table_3_10(const uint8_t *table, size_t size, int first_line, size_t offset)
{
    int64_t line = first_line;
    size_t end = 0;
    for (size_t i = 0; i + 1 < size; i += 2) {
        if (table[i + 1] != NO_LINE_3_10)
            line += (int8_t)table[i + 1];
        end += table[i];
        if (offset < end)
            return table[i + 1] == NO_LINE_3_10 ? -1 : checked(line);
    }
    return -1;
}

/* The lowest digit comes first, and the lowest bit is the sign. */
static int64_t signed_number(const uint8_t *at, const uint8_t *end)
{
    int64_t number = 0;
    for (int shift = 0; at < end && shift < 32; shift += DIGIT_BITS) {
        number |= (int64_t)(*at & (DIGIT_MORE - 1)) << shift;
        if (!(*at++ & DIGIT_MORE))
            break;
    }
    return number & 1 ? -(number >> 1) : number >> 1;
}

/* Each entry starts with the bits 1ffffnnn: its form, and its number of code units minus one. */
int line_in_table_3_11(const uint8_t *table, size_t size, int first_line, size_t offset)
{
    int64_t line = first_line;
    size_t end = 0;
    for (size_t i = 0; i < size; i++) {
        if (!(table[i] & ENTRY_START))
            continue;
        int form = table[i] >> 3 & 15;
        if (form >= FORM_NO_COLUMNS && form != FORM_NO_LINE)
            line += signed_number(table + i + 1, table + size);
        else if (form >= FORM_NEXT_LINES && form != FORM_NO_LINE)
            line += form - FORM_NEXT_LINES;
        end += 2 * ((size_t)(table[i] & 7) + 1);
        if (offset < end)
            return form == FORM_NO_LINE ? -1 : checked(line);
    }
    return -1;
}
