// Tests how symbols are demangled.
#include "names/demangle.h"
#include "fixture.h"
#include "names/label.h"

#include <criterion/criterion.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct call {
    const char *symbol;
    char *name;
    char *label;
};

static void *make_call(void *argument)
{
    struct call *call = argument;
    call->name = names_demangle(call->symbol);
    call->label = names_label(call->symbol);
    return NULL;
}

// Demangles, and checks the label's length, on a thread with a 64 KiB stack.
static char *demangle_on_small_stack(const char *symbol)
{
    struct call call = {.symbol = symbol};
    size_t least = (size_t)sysconf(_SC_THREAD_STACK_MIN);
    pthread_attr_t attributes;
    pthread_t thread;
    pthread_attr_init(&attributes);
    cr_assert_eq(pthread_attr_setstacksize(&attributes, least > 65536 ? least : 65536), 0);
    cr_assert_eq(pthread_create(&thread, &attributes, make_call, &call), 0);
    pthread_join(thread, NULL);
    pthread_attr_destroy(&attributes);
    cr_assert_not_null(call.name);
    cr_assert_leq(strlen(call.label), NAMES_LABEL_MAX);
    free(call.label);
    return call.name;
}

static void expect_name(const char *symbol, const char *expected)
{
    char *name = demangle_on_small_stack(symbol);
    cr_expect(strcmp(name, expected) == 0, "%.200s gave %.200s", symbol, name);
    free(name);
}

// f<a, b<a, a>, b<b<a, a>, b<a, a>>, ...: each argument is twice the one before.
static char *doubling(const char *head, int times, const char *tail)
{
    static const char digits[] = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ";
    char *symbol = NULL;
    size_t size;
    FILE *out = open_memstream(&symbol, &size);
    fprintf(out, "%s1bI", head);
    for (int i = 1; i < times; i++)
        fputs("S0_I", out);
    fputs("1a", out);
    for (int i = 1; i <= times; i++)
        fprintf(out, "S%c%c_E", digits[i / 36], digits[i % 36]);
    fputs(tail, out);
    fclose(out);
    return symbol;
}

TestSuite(demangle, .timeout = 60);

Test(demangle, gives_the_whole_signature)
{
    expect_name("_Z5saxpyiPf", "saxpy(int, float*)");
    expect_name("_ZN2ns5scaleIfEEvPT_", "void ns::scale<float>(float*)");
}

Test(demangle, leaves_other_names_unchanged)
{
    const char *symbols[] = {"",
                             "f",
                             "i",
                             "cupy_add",
                             "_Z",
                             "_Zgarbage",
                             "_Z99short",
                             "_GLOBAL__I_main",
                             "__nv_static_99_x__Z1fv",
                             "__nv_static_"};
    for (size_t i = 0; i < sizeof symbols / sizeof *symbols; i++)
        expect_name(symbols[i], symbols[i]);
}

Test(demangle, skips_the_prefix_of_a_static_kernel)
{
    expect_name("__nv_static_8__5_a_cu___Z5saxpyiPf", "saxpy(int, float*)");
}

Test(demangle, demangles_every_recorded_symbol)
{
    const char *const *symbols = fixture_symbols();
    for (size_t i = 0; i < FIXTURE_COUNT; i++) {
        if (strncmp(symbols[i], "_Z", 2) != 0)
            continue;
        char *name = demangle_on_small_stack(symbols[i]);
        cr_expect_eq(name[strlen(name) - 1], ')', "%s", symbols[i]);
        free(name);
    }
}

Test(demangle, takes_half_a_mebibyte)
{
    char *symbol = repeated("_Z524288", "k", 524288, "i");
    char *expected = repeated("", "k", 524288, "(int)");
    expect_name(symbol, expected);
    free(symbol);
    free(expected);
}

Test(demangle, survives_any_depth)
{
    const char *units[] = {"P", "K", "A_", "1aI", "PF", "J", "Xng", "Z1a", "Dp", "M1a", "i", "RT_"};
    for (size_t i = 0; i < sizeof units / sizeof *units; i++) {
        for (size_t times = 1; times < 600000; times += times / 2 + 1) {
            char *symbol =
                repeated(i % 2 ? "_Z1fIiEv" : "_Z1fI", units[i], times, i % 2 ? "i" : "iEvv");
            free(demangle_on_small_stack(symbol));
            free(symbol);
        }
    }
}

Test(demangle, cuts_an_exponential_name)
{
    char *small = doubling("_Z1fI", 2, "Evv");
    expect_name(small, "void f<b<b<a, a>, b<a, a> > >()");
    char *huge = doubling("_Z1fI", 80, "Evv");
    char *name = demangle_on_small_stack(huge);
    cr_expect_eq(strlen(name), (16 << 10) + 256 * strlen(huge));
    cr_expect_str_eq(name + strlen(name) - 3, "...");
    free(small);
    free(huge);
    free(name);
}

Test(demangle, refuses_exponential_work_that_prints_nothing)
{
    char *pack_search = doubling("_Z1fIJEEvDp", 80, "");
    char *backtracking = repeated("_ZN1acv", "T_I", 80, "i");
    expect_name(pack_search, pack_search);
    expect_name(backtracking, backtracking);
    free(pack_search);
    free(backtracking);
}

Test(demangle, expands_packs_among_many_references)
{
    char *symbol = repeated("_Z1fI1aJEJifEEvDpT0_DpKT1_", "S0_", 30, "");
    char *expected = repeated("void f<a, , int, float>(, int const, float const", ", a", 30, ")");
    expect_name(symbol, expected);
    free(symbol);
    free(expected);
}
