/* Small tables that follow CPython's description; tests/e2e compares with the real ones. */
#include "record/stacks/line_table.h"

#include <criterion/criterion.h>
#include <limits.h>
#include <stdlib.h>

#define ENTRY(form, units) (0x80 | (form) << 3 | ((units)-1))

typedef int line_finder(const uint8_t *table, size_t size, int first_line, size_t offset);

/* `lines` has one entry for each two bytes of code. */
static void expect_lines(line_finder *find, const uint8_t *table, size_t size, const int *lines,
                         size_t count)
{
    for (size_t i = 0; i < count; i++)
        cr_expect_eq(find(table, size, 10, 2 * i), lines[i], "at offset %zu", 2 * i);
    cr_expect_eq(find(table, size, 10, 2 * count), -1);
    cr_expect_eq(find(table, size, 10, SIZE_MAX), -1);
}

Test(line_table, of_3_10)
{
    /* On, back, no line, and a step too long for one pair. */
    const uint8_t table[] = {4, 1, 2, (uint8_t)-3, 2, 0x80, 0, 127, 2, 100};
    const int lines[] = {11, 11, 8, -1, 235};
    expect_lines(line_in_table_3_10, table, sizeof table, lines, sizeof lines / sizeof *lines);
}

Test(line_table, of_3_11)
{
    /* clang-format off */
    const uint8_t table[] = {
        ENTRY(3, 2), 0x12,                     /* short: the same line */
        ENTRY(12, 1), 4, 9,                    /* two lines on */
        ENTRY(15, 1),                          /* no line */
        ENTRY(13, 1), 3 << 1 | 1,              /* three back */
        ENTRY(14, 2), 0x40 | 16, 31, 0, 1, 2,  /* a thousand on, in two digits */
    };
    /* clang-format on */
    const int lines[] = {10, 10, 12, -1, 9, 1009, 1009};
    expect_lines(line_in_table_3_11, table, sizeof table, lines, sizeof lines / sizeof *lines);
}

Test(line_table, lines_out_of_range_are_none)
{
    cr_expect_eq(line_in_table_3_10((uint8_t[]){2, (uint8_t)-5}, 2, 1, 0), -1);
    cr_expect_eq(line_in_table_3_11((uint8_t[]){ENTRY(11, 1)}, 1, INT_MAX, 0), -1);
}

/* Another thread's table may be freed while it is read. The sanitizers watch the block's ends. */
Test(line_table, any_bytes_are_safe)
{
    uint32_t state = 1;
    for (size_t round = 0; round < 20000; round++) {
        size_t size = 1 + round % 24;
        uint8_t *table = malloc(size);
        for (size_t i = 0; i < size; i++)
            table[i] = (state = state * 1664525 + 1013904223) >> 24;
        cr_assert_geq(line_in_table_3_10(table, size, 1, round % 64), -1);
        cr_assert_geq(line_in_table_3_11(table, size, 1, round % 64), -1);
        free(table);
    }
}
