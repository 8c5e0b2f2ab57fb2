// Tests how kernels with equal labels get distinct ones.
#include "names/distinguish.h"
#include "fixture.h"
#include "names/label.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct row {
    const char *symbol;
    const char *label;
};

// Tries every rotation of the rows, since their order must not matter.
static void expect_rows(const struct row *rows, size_t count)
{
    for (size_t shift = 0; shift < count; shift++) {
        const char *symbols[8];
        char *labels[8];
        for (size_t i = 0; i < count; i++) {
            symbols[i] = rows[(i + shift) % count].symbol;
            labels[i] = names_label(symbols[i]);
        }
        cr_assert(names_distinguish(labels, symbols, count));
        for (size_t i = 0; i < count; i++)
            cr_expect_str_eq(labels[i], rows[(i + shift) % count].label, "%s gave %s", symbols[i],
                             labels[i]);
        free_all(labels, count);
    }
}

#define EXPECT_ROWS(...)                               \
    do {                                               \
        const struct row rows[] = {__VA_ARGS__};       \
        expect_rows(rows, sizeof rows / sizeof *rows); \
    } while (0)

Test(distinguish, leaves_distinct_labels_alone)
{
    EXPECT_ROWS({"_ZN1a4blurEv", "blur"}, {"_Z5saxpyi", "saxpy"});
    cr_expect(names_distinguish(NULL, NULL, 0));
}

Test(distinguish, adds_the_namespace)
{
    EXPECT_ROWS({"_ZN4fast4blurEv", "fast::blur"}, {"_ZN5exact4blurEv", "exact::blur"},
                {"_Z4blurv", "blur"});
}

Test(distinguish, adds_the_parameters_of_overloads)
{
    EXPECT_ROWS({"_Z5saxpyiPf", "saxpy(int, float*)"}, {"_Z5saxpyiPN2ns3VecE", "saxpy(int, Vec*)"},
                {"saxpy", "saxpy"});
}

Test(distinguish, adds_what_the_label_dropped)
{
    EXPECT_ROWS({"_Z4walkIN4cold4CellEEvv", "walk<Cell> [cold]"},
                {"_Z4walkIN3hot4CellEEvv", "walk<Cell> [hot]"});
}

Test(distinguish, numbers_what_differs_only_in_a_hash)
{
    EXPECT_ROWS({"_ZN15_GLOBAL__N__1a24stepEi", "step"}, {"_ZN15_GLOBAL__N__2b34stepEi", "step #3"},
                {"step #2", "step #2"});
}

Test(distinguish, keeps_many_long_labels_short)
{
    enum {
        COUNT = 5000
    };
    static char *symbols[COUNT];
    static char *labels[COUNT];
    char *name = repeated("", "k", 99, "");
    for (int i = 0; i < COUNT; i++) {
        cr_assert_geq(asprintf(&symbols[i], "_ZN17_GLOBAL__N__%05d99%sILi%dEEEvv", i, name, i % 7),
                      0);
        labels[i] = names_label(symbols[i]);
    }
    cr_assert(names_distinguish(labels, (const char *const *)symbols, COUNT));
    cr_expect_eq(count_distinct(labels, COUNT), COUNT);
    for (int i = 0; i < COUNT; i++)
        cr_assert(strlen(labels[i]) <= NAMES_LABEL_MAX && is_balanced(labels[i]), "%s", labels[i]);
    free_all(labels, COUNT);
    free_all(symbols, COUNT);
    free(name);
}
