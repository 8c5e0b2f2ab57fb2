// Provides the recorded kernel symbols to the tests of names.
#include "fixture.h"

#include <criterion/criterion.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

const char *const *fixture_symbols(void)
{
    static char contents[1 << 16];
    static const char *symbols[FIXTURE_COUNT];
    FILE *file = fopen(NAMES_FIXTURE, "r");
    cr_assert_not_null(file);
    contents[fread(contents, 1, sizeof contents - 1, file)] = '\0';
    fclose(file);
    char *rest = contents;
    for (size_t i = 0; i < FIXTURE_COUNT; i++)
        symbols[i] = strsep(&rest, "\n");
    cr_assert_str_empty(rest);
    return symbols;
}

bool is_balanced(const char *label)
{
    static const char openers[] = "<([";
    static const char closers[] = ">)]";
    char expected[128];
    size_t depth = 0;
    for (; *label; label++) {
        const char *opener = strchr(openers, *label);
        if (opener && depth < sizeof expected)
            expected[depth++] = closers[opener - openers];
        else if (strchr(closers, *label) && (depth == 0 || expected[--depth] != *label))
            return false;
    }
    return depth == 0;
}

static int compare_strings(const void *a, const void *b)
{
    return strcmp(*(char *const *)a, *(char *const *)b);
}

size_t count_distinct(char *const *strings, size_t count)
{
    char **sorted = calloc(count, sizeof *sorted);
    memcpy(sorted, strings, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_strings);
    size_t distinct = 0;
    for (size_t i = 0; i < count; i++)
        distinct += i == 0 || strcmp(sorted[i - 1], sorted[i]) != 0;
    free(sorted);
    return distinct;
}

void free_all(char **strings, size_t count)
{
    for (size_t i = 0; i < count; i++)
        free(strings[i]);
}

char *repeated(const char *head, const char *unit, size_t times, const char *tail)
{
    char *text = malloc(strlen(head) + times * strlen(unit) + strlen(tail) + 1);
    char *end = stpcpy(text, head);
    while (times-- > 0)
        end = stpcpy(end, unit);
    stpcpy(end, tail);
    return text;
}
