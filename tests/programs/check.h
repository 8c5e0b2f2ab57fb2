/* Assertions and scenario dispatch for the test programs. */
#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define EXPORTED __attribute__((visibility("default")))
#define COUNT_OF(array) (sizeof(array) / sizeof(__typeof__(*(array))))

/* A failed check ends the program with a status that no test expects. */
#define EXPECT(expression, expected) \
    expect((long)(expression), (long)(expected), #expression, __FILE__, __LINE__)
#define OK(call) EXPECT(call, 0)
#define ASSERT(condition) EXPECT(!!(condition), 1)

static inline void expect(long value, long expected, const char *text, const char *file, int line)
{
    if (value != expected) {
        fprintf(stderr, "%s:%d: %s is %ld, not %ld\n", file, line, text, value, expected);
        exit(99);
    }
}

static inline int number(const char *text)
{
    ASSERT(text);
    return (int)strtol(text, NULL, 10);
}

struct scenario {
    const char *name;
    void (*run)(void);
};

/* The words after the scenario's name. */
__attribute__((unused)) static char **arguments;

/* clang-format off */
#define SCENARIO(function) {#function, function}
/* clang-format on */

/* Defines main, which runs the scenario that the first argument names. */
#define MAIN(...)                                                      \
    int main(int argc, char **argv)                                    \
    {                                                                  \
        static const struct scenario scenarios[] = {__VA_ARGS__};      \
        arguments = argv + 2;                                          \
        for (size_t i = 0; argc > 1 && i < COUNT_OF(scenarios); i++) { \
            if (strcmp(argv[1], scenarios[i].name) == 0) {             \
                scenarios[i].run();                                    \
                return 0;                                              \
            }                                                          \
        }                                                              \
        fputs("no such scenario\n", stderr);                           \
        return 99;                                                     \
    }
