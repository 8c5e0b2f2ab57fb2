/* Declares what the preload and the generated libraries of wrappers share.
 *
 * A wrapper has its header's signature, which is wrong for another major version of the library. So
 * the export is a stub that touches no argument. It jumps to the preload's gate, which finds the
 * real function for the caller, and then jumps to the wrapper or straight to that function. */
#pragma once

#include "binding.h"
#include "record/cuda/calls.h"

#include <stddef.h>

struct wrapped_statuses {
    int (*missing)(void); /* This replaces a function that the installed library lacks. */
    struct status_name {
        int code;
        const char *name; /* NULL after the last */
    } names[];
};

enum {
    WRAPPED_WITH_NO_VERSION,
    WRAPPED_WITH_VERSION,
    WRAPPED_EXPORT_COUNT
};

struct wrapped_function {
    struct library_function function;
    void *real; /* in the one copy of the library that the wrapper serves */
    void (*wrapper)(void);
    const struct wrapped_statuses *statuses;
    struct binding *bindings[WRAPPED_EXPORT_COUNT];
} __attribute__((aligned(64)));

/* The stubs count in this unit. */
_Static_assert(sizeof(struct wrapped_function) == 64, "WRAPPED_STUB knows the size");

struct wrapped_library {
    const char *name, *stem, *soname;
    const char
        *left_out; /* the functions of its headers that cannot be wrapped, with spaces between */
    struct wrapped_function *functions; /* in the order of their names */
    size_t count;
    /* The preload fills in the rest. */
    struct wrapped_library *next;
    _Bool is_asked_for, lacks_wrappers;
};

#pragma GCC visibility push(default)
/* Each library of wrappers defines one. */
extern struct wrapped_library kprof_wrapped_library __attribute__((weak));
void kprof_call_enter(struct call_frame *frame, const struct wrapped_function *function);
void kprof_call_leave(struct call_frame *frame);
#pragma GCC visibility pop

extern __attribute__((visibility("hidden"))) struct wrapped_function kprof_functions[];

/* The rest is for generated code. */
/* clang-format off */

/* A wrapper that differs from the header does not compile. */
#define WRAPPED_SIGNATURE(n, name) __attribute__((visibility("hidden"))) __typeof__(name) kprof_wrapper_##n
#define WRAPPED_REAL(n) ((__typeof__(&kprof_wrapper_##n))__atomic_load_n(&kprof_functions[n].real, __ATOMIC_RELAXED))

/* The clean-up also runs when an exception or a cancellation passes through, in a program that
 * starts with libgcc_s. To load the system's would hide a newer one that a conda environment needs. */
#define WRAPPED_UNWINDING __asm__(".weak _Unwind_Resume\n.weak __gcc_personality_v0");
#define WRAPPED_CALL(n) \
    __attribute__((cleanup(kprof_call_leave))) struct call_frame kprof_frame; \
    kprof_call_enter(&kprof_frame, &kprof_functions[n])

/* 12 and 13 are the classes of structs and unions. */
#define WRAPPED_IS_RECORD(value) (__builtin_classify_type(value) == 12 || __builtin_classify_type(value) == 13)
/* The gate keeps 16 bytes of each vector register, and the library may have another -m flag. */
#define WRAPPED_PASSES(name, value) \
    _Static_assert(__alignof__(value) <= 16 || WRAPPED_IS_RECORD(value), \
                   name " takes or returns a wide vector, which no wrapper can pass")

#define WRAPPED_STATUS(call, success) \
    (kprof_frame.status = (call), kprof_frame.failed = kprof_frame.status != (success), kprof_frame.status)

#define WRAPPED_STATUSES(name, failure, ...) \
    static int name##_missing(void) { return failure; } \
    const struct wrapped_statuses name = {name##_missing, {__VA_ARGS__ {0, 0}}};

/* Passes the function's row, plus 8 times the export's number, in a scratch register. */
#if defined(__x86_64__)
#define WRAPPED_STUB(row) \
    "endbr64\n" \
    "lea " row "(%rip), %r11\n" \
    "jmp *kprof_call_gate@GOTPCREL(%rip)\n"
#else
#define WRAPPED_STUB(row) \
    "hint 34\n" /* bti c */ \
    "adrp x17, " row "\n" \
    "add x17, x17, :lo12:" row "\n" \
    "adrp x16, :got:kprof_call_gate\n" \
    "ldr x16, [x16, :got_lo12:kprof_call_gate]\n" \
    "br x16\n"
#endif

#define WRAPPED_EXPORT(n, export, symbol) \
    __asm__(".pushsection .text\n" \
            ".p2align 2\n" \
            ".globl kprof_stub_" #n "_" #export "\n" \
            ".type kprof_stub_" #n "_" #export ", %function\n" \
            ".symver kprof_stub_" #n "_" #export ", " symbol "\n" \
            "kprof_stub_" #n "_" #export ":\n" \
            ".cfi_startproc\n" \
            WRAPPED_STUB("kprof_functions + 64 * " #n " + 8 * " #export) \
            ".cfi_endproc\n" \
            ".size kprof_stub_" #n "_" #export ", . - kprof_stub_" #n "_" #export "\n" \
            ".popsection\n");

#define WRAPPED_FUNCTION(n) __attribute__((visibility("hidden"))) void kprof_wrapper_##n(void);

/* NVIDIA's libraries have their sonames as symbol versions, so callers of another major version
 * never come here at all. */
#define WRAPPED_EXPORTS(n, name, soname) \
    WRAPPED_EXPORT(n, 0, name "@KPROF") WRAPPED_EXPORT(n, 1, name "@" soname)

#define WRAPPED_ROW(n, name, statuses) {{name, library_name}, 0, kprof_wrapper_##n, statuses, {0}}

#define WRAPPED_LIBRARY(name, stem, soname, left_out, ...) \
    static const char library_name[] = name; \
    struct wrapped_function kprof_functions[] = {__VA_ARGS__}; \
    struct wrapped_library kprof_wrapped_library = { \
        library_name, stem, soname, left_out, kprof_functions, \
        sizeof kprof_functions / sizeof *kprof_functions};

/* clang-format on */
