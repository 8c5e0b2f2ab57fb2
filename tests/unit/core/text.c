/* Tests how bytes that cannot be printed are escaped. */
#include "base/text.h"

#include <criterion/criterion.h>

Test(text, what_is_not_text_is_escaped)
{
    static const char *const cases[][3] = {
        {"plain", "plain", "plain"},
        {"caf\xc3\xa9", "caf\xc3\xa9", "caf\xc3\xa9"},
        {"caf\xe9", "caf\\xe9", "caf\\xe9"},
        {"\x1b[2J", "\x1b[2J", "\\x1b[2J"},
        {"\xc2\x9b", "\xc2\x9b", "\\xc2\\x9b"},
        {"\xed\xa0\x80", "\\xed\\xa0\\x80", "\\xed\\xa0\\x80"},
        {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80", "\\xf4\\x90\\x80\\x80"},
        {"cut \xe2\x82", "cut \\xe2\\x82", "cut \\xe2\\x82"},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        char *valid = text_valid(cases[i][0]);
        char *printable = text_printable(cases[i][0]);
        cr_expect_str_eq(valid, cases[i][1]);
        cr_expect_str_eq(printable, cases[i][2]);
        free(valid);
        free(printable);
    }
}
