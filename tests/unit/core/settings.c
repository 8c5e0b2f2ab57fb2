/* Tests how the KPROF_* settings are parsed. */
#include "run/settings.h"

#include <criterion/criterion.h>

Test(settings, values_and_defaults)
{
    static const struct {
        const char *text;
        long value;
        enum setting_id id;
        bool good;
    } cases[] = {
        {NULL, 1, SETTING_NVTX, true},
        {"0", 0, SETTING_NVTX, true},
        {"OFF", 0, SETTING_NVTX, true},
        {"2", 1, SETTING_NVTX, false},
        {"yes", 1, SETTING_QUIET, true},
        {"full", NAMES_IN_FULL, SETTING_NAMES, true},
        {"ful", NAMES_BY_LABEL, SETTING_NAMES, false},
        {"native", TRACE_STACKS_NATIVE, SETTING_STACKS, true},
        {"native, python", TRACE_STACKS_NATIVE | TRACE_STACKS_PYTHON, SETTING_STACKS, true},
        {"python,", 0, SETTING_STACKS, false},
        {"python native", 0, SETTING_STACKS, false},
        {"1", 1, SETTING_MAX_MB, true},
        {"0", 256, SETTING_MAX_MB, false},
        {"1.5", 256, SETTING_MAX_MB, false},
        {"99999999999999999999", 256, SETTING_MAX_MB, false},
    };
    for (size_t i = 0; i < sizeof cases / sizeof *cases; i++) {
        long value = -7;
        cr_expect_eq(setting_parse(cases[i].id, cases[i].text, &value), cases[i].good, "case %zu",
                     i);
        cr_expect_eq(value, cases[i].value, "case %zu", i);
    }
}
