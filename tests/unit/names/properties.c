// What must hold for any symbol, tried on seeded mutations of the recorded ones.
#include "fixture.h"
#include "names/demangle.h"
#include "names/distinguish.h"
#include "names/label.h"
#include "names/origin.h"

#include <criterion/criterion.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MUTANTS = 20000,
    MUTANT_MAX = 8192,
};

static size_t pick(uint64_t *state, size_t bound)
{
    *state = *state * 6364136223846793005U + 1442695040888963407U;
    return bound ? (size_t)(*state >> 33) % bound : 0;
}

// Changes a letter, cuts the end off, or grafts on the end of another symbol.
static char *mutate(const char *const *symbols, uint64_t *state)
{
    static const char letters[] = "0123456789_EIJLNPSTXZKRUDilfbvp$";
    char mutant[MUTANT_MAX] = "";
    snprintf(mutant, sizeof mutant, "%s", symbols[pick(state, FIXTURE_COUNT)]);
    for (size_t edits = 1 + pick(state, 3); edits > 0 && mutant[0]; edits--) {
        size_t at = pick(state, strlen(mutant));
        size_t kind = pick(state, 8);
        const char *donor = symbols[pick(state, FIXTURE_COUNT)];
        mutant[at] = (char)(kind < 2 ? '\0' : letters[pick(state, sizeof letters - 1)]);
        if (kind == 0)
            strncat(mutant, donor + pick(state, strlen(donor)), sizeof mutant - 1 - at);
    }
    return strdup(mutant);
}

static void check_label(const char *symbol, const char *label)
{
    if (strncmp(symbol, "_Z", 2) == 0 && (strlen(label) > NAMES_LABEL_MAX || !is_balanced(label)))
        cr_assert_fail("%s gave %s", symbol, label);
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

static size_t make_distinct_mutants(char **mutants)
{
    const char *const *symbols = fixture_symbols();
    uint64_t state = 1;
    for (size_t i = 0; i < MUTANTS; i++)
        mutants[i] = mutate(symbols, &state);
    qsort(mutants, MUTANTS, sizeof *mutants, compare_strings);
    size_t count = 1;
    for (size_t i = 1; i < MUTANTS; i++) {
        if (strcmp(mutants[i], mutants[count - 1]) != 0)
            mutants[count++] = mutants[i];
        else
            free(mutants[i]);
    }
    return count;
}

Test(properties, labels_are_short_balanced_and_distinct, .timeout = 100)
{
    static char *mutants[MUTANTS];
    static char *labels[MUTANTS];
    size_t count = make_distinct_mutants(mutants);
    for (size_t i = 0; i < count; i++) {
        labels[i] = names_label(mutants[i]);
        check_label(mutants[i], labels[i]);

        free(names_demangle(mutants[i]));
        names_origin(mutants[i], mutants[i]);
        names_is_generic(mutants[i]);
        struct span scope = names_namespace(mutants[i]);
        if (scope.length &&
            (scope.start < mutants[i] || span_end(scope) > strchr(mutants[i], '\0')))
            cr_assert_fail("the namespace lies outside %s", mutants[i]);
    }
    cr_assert(names_distinguish(labels, (const char *const *)mutants, count));
    cr_expect_eq(count_distinct(labels, count), count);
    for (size_t i = 0; i < count; i++)
        check_label(mutants[i], labels[i]);
    free_all(labels, count);
    free_all(mutants, count);
}
