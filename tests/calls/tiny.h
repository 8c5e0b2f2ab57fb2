/* A small library whose header has what makes real ones hard to wrap. */
#pragma once

#include <complex.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>

#ifndef TINY_MAJOR
#define TINY_MAJOR 3
#endif

#pragma GCC visibility push(default)
#ifdef __cplusplus
class tiny_half;
extern "C" {
#endif

enum tiny_result {
    TINY_FAULT = -1,
    TINY_SUCCESS,
    TINY_BAD_SIZE = 7,
    TINY_NOT_SUPPORTED,
    TINY_UNSUPPORTED __attribute__((deprecated)) = TINY_NOT_SUPPORTED,
};
typedef enum tiny_result tiny_status;

typedef struct {
    float x, y;
} tiny_pair;

struct __attribute__((aligned(32))) tiny_block {
    double values[9];
    char tag;
};

/* Launches the kernel "scale" `count` times. */
tiny_status tiny_scale(int count);
tiny_status tiny_scale(int renamed); /* NOLINT */
/* Launches "pivot", and calls tiny_scale(2). */
tiny_status tiny_solve(void);

#define tiny_create tiny_create_v2
tiny_status tiny_create(int *);

double tiny_many(int, double, char, float, long, short, double, int64_t, double, double, void *,
                 double, double, bool, double, float, long double, int a0);
double complex tiny_rotate(double complex value, float complex by, tiny_pair shift);
struct tiny_block tiny_double(struct tiny_block block);
long double tiny_precise(long double value);
int tiny_sum(int count, const int values[count]);
int (*tiny_chooser(int which))(int count, const int *values);
void tiny_call_back(void (*callback)(int depth), int depth);
tiny_status tiny_fail(int code) __attribute__((deprecated("a test"), warn_unused_result));

typedef int tiny_getter(void);
tiny_getter tiny_version;

int tiny_add_list(int count, va_list values);
int tiny_add(int count, ...);

/* Declared, but not in the library as it is installed. */
tiny_status tiny_newer(void);

#ifdef TINY_EXPERIMENTAL
tiny_status tiny_experiment(void);
#endif

static inline int tiny_twice(int value)
{
    return 2 * value;
}

#ifdef __cplusplus
/* These two have C's names, yet a C compiler never sees them. */
[[deprecated("a ] test")]] tiny_status tiny_halve(const tiny_half *const values[], int count,
                                                  bool round);
void tiny_swap(int &a, int &b);
}

tiny_status tiny_overloaded(double value);
#endif
#pragma GCC visibility pop
