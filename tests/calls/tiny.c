/* The library of tiny.h, on the stand-in driver. */
#include "tiny.h"

#include "../programs/support.h"

#include <errno.h>

#ifndef TINY_COPY
#define TINY_COPY 0
#endif

static CUfunction kernel(CUfunction *known, const char *name)
{
    use_device(0);
    if (!*known)
        *known = load_function(name);
    return *known;
}

tiny_status tiny_scale(int count)
{
    static CUfunction scale;
    if (count < 0)
        return TINY_BAD_SIZE;
    if (count)
        launch(kernel(&scale, "scale"), count);
    return TINY_SUCCESS;
}

tiny_status tiny_solve(void)
{
    static CUfunction pivot;
    launch(kernel(&pivot, "pivot"), 1);
    return tiny_scale(-1) ? tiny_scale(2) : TINY_FAULT;
}

tiny_status tiny_create(int *handle)
{
    *handle = errno;
    errno = EDOM;
    return TINY_SUCCESS;
}

double tiny_many(int a, double b, char c, float d, long e, short f, double g, int64_t h, double i,
                 double j, void *k, double l, double m, bool n, double o, float p, long double q,
                 int a0)
{
    const double all[] = {a, b,  c, d, (double)e, f, g, (double)h, i,
                          j, !k, l, m, n,         o, p, (double)q, a0};
    double sum = 0;
    for (size_t at = 0; at < COUNT_OF(all); at++)
        sum = 3 * sum + all[at];
    return sum;
}

double complex tiny_rotate(double complex value, float complex by, tiny_pair shift)
{
    return value * by + shift.x + shift.y * I;
}

struct tiny_block tiny_double(struct tiny_block block)
{
    for (size_t i = 0; i < COUNT_OF(block.values); i++)
        block.values[i] *= 2;
    block.tag++;
    return block;
}

long double tiny_precise(long double value)
{
    return value / 3;
}

int tiny_sum(int count, const int values[count])
{
    int sum = 0;
    for (int i = 0; i < count; i++)
        sum += values[i];
    return sum;
}

int (*tiny_chooser(int which))(int count, const int *values)
{
    return which ? tiny_sum : NULL;
}

void tiny_call_back(void (*callback)(int depth), int depth)
{
    callback(depth);
    __asm__ volatile(""); /* no tail call */
}

tiny_status tiny_fail(int code)
{
    return code;
}

EXPORTED tiny_status tiny_halve(const void *const values[], int count, bool round)
{
    return values[count - 1] && round ? TINY_SUCCESS : TINY_BAD_SIZE;
}

int tiny_version(void)
{
    return 10 * TINY_MAJOR + TINY_COPY;
}

int tiny_add_list(int count, va_list values)
{
    int sum = 0;
    while (count--)
        sum += va_arg(values, int);
    return sum;
}

int tiny_add(int count, ...)
{
    va_list values;
    va_start(values, count);
    int sum = tiny_add_list(count, values);
    va_end(values);
    return sum;
}
