/* Turns a row of the table into functions.
 *
 * A handler `h` does the work, and comes with the macros h_PARAMS and h_ARGS. Linked callers reach
 * it through an export. Callers of dlsym and cuGetProcAddress get one of a few thunks. A process
 * can hold several real functions of one name, so each export and each thunk knows its own. */
#pragma once

#include "binding.h"
#include "record/core/state.h"
#include "record/cuda/faults.h"
#include "record/cuda/thread_calls.h"
#include "table.h"

#include <stddef.h>

enum {
    HOOK_NAME_SIZE = 40,
    HOOK_THUNKS = 4,
    FIRST_HOOKED_MAJOR = 12,
    HOOK_EXPORTS = 3 /* with no version, for CUDA 12, for CUDA 13 */
};

/* The names of the variants for the per-thread default stream end in _ptsz or _ptds. */
#define PER_THREAD_MARK "_pt"

struct hook_state {
    struct binding bindings[HOOK_EXPORTS];
    void *reals[HOOK_THUNKS];
    bool thunk_is_stale[HOOK_THUNKS]; /* Its library was unloaded, so the thunk can be reused. */
};

struct hook_parts {
    const char *stem; /* This is the start of its library's file name. */
    struct hook_state *state;
    void *first_export;
    void *thunks[HOOK_THUNKS];
};

/* This holds no pointer, because each one would need a relocation in every process. */
struct hook {
    char name[HOOK_NAME_SIZE];
    int since;
    bool is_in_driver;
};

enum hook_row {
#define X(symbol, ...) row_of_hook_##symbol,
    ALL_HOOKS(X)
#undef X
    HOOK_COUNT
};

extern HIDDEN const struct hook hooks[HOOK_COUNT];

struct hook_parts hook_parts(const struct hook *hook);

#define X(symbol, ...) HIDDEN struct hook_parts parts_of_hook_##symbol(void);
ALL_HOOKS(X)
#undef X

/* Describes the arguments of a memcpy, memset, allocation or sync. They count from 1; 0 is none. */
struct operation_layout {
    uint8_t kind;                       /* an enum trace_operation_kind */
    uint8_t size, rows, stream, handle; /* the arguments that hold these */
    uint8_t unit;                       /* bytes in each of `size`, where more than one */
    uint8_t dimensions;                 /* 2 or 3 where the first argument describes the copy */
    bool per_thread;                    /* from the function's name */
} __attribute__((aligned(8)));

/* Tells a handler about the call that it serves. */
struct call {
    void *real;
    const char *name;
    const void *caller;
    bool per_thread;
    struct operation_layout layout;
};

/* Up to some hundred thunks call one handler, so inlining would waste space. */
#define HANDLER(handler) \
    __attribute__((noinline)) static int handler(struct call call, handler##_PARAMS)
#define HOT_HANDLER(handler) ALWAYS_INLINE int handler(struct call call, handler##_PARAMS)
#define CALL_REAL(handler) ((int (*)(handler##_PARAMS))call.real)(handler##_ARGS)
#define FORWARD(handler) checked_for_fault(CALL_REAL(handler), call.name)
#define FORWARD_WAITING(handler)                             \
    ({                                                       \
        struct side_call side_ = side_call_enter(call.name); \
        int result_ = FORWARD(handler);                      \
        side_call_leave(&side_);                             \
        result_;                                             \
    })

/* A handler that serves functions of several signatures takes these. Up to
 * six integers and pointers come in registers, which pass through unchanged. */
#define ANY_PARAMS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f
#define ANY_ARGS a, b, c, d, e, f

/* These define handlers that run one expression. Success is 0 in every library that we hook.
 * The first also serves functions that return nothing. */
#define BEFORE_CALL(handler, expression) \
    HANDLER(handler)                     \
    {                                    \
        (expression);                    \
        return CALL_REAL(handler);       \
    }
#define AFTER_FORWARDING(forward, handler, expression) \
    HANDLER(handler)                                   \
    {                                                  \
        int result = forward(handler);                 \
        if (result == 0)                               \
            (expression);                              \
        return result;                                 \
    }
#define AFTER_SUCCESS(handler, expression) AFTER_FORWARDING(FORWARD, handler, expression)
#define AFTER_WAITING(handler, expression) AFTER_FORWARDING(FORWARD_WAITING, handler, expression)
/* This times a load or a compile. The expression runs if this hook must record it, as `timed`. */
#define AFTER_TIMING(handler, family, range, expression)                                   \
    HANDLER(handler)                                                                       \
    {                                                                                      \
        struct timed_call timed = timed_call_begin(family, call.name, range, call.caller); \
        int result = FORWARD(handler);                                                     \
        if (timed_call_end(&timed, result))                                                \
            (expression);                                                                  \
        return result;                                                                     \
    }

const struct hook *hook_named(const char *name);
/* Finds the variant that cuGetProcAddress means by a plain name, a version and its flag. */
const struct hook *hook_for_query(const char *name, int version, bool per_thread);
/* Tells whether `name` is a later _vN of a driver function that we hook. */
bool hook_is_unknown_variant(const char *name);

/* Returns a function that runs the handler with `real`. It is the same one each time. */
void *hook_wrap(const struct hook *hook, void *real);
/* Tells whether the first export can stand for `real`, so that no thunk is needed. */
bool hook_export_can_serve(const struct hook *hook, const void *real);
/* Finds the real function for a linked caller. With none, returns one that reports an error. */
void *hook_bind(const struct hook *hook, struct binding *first, size_t export, const void *caller);
/* Call this after an unload, because other code may be loaded at the same addresses. */
void hooks_drop_unloaded(void);

ALWAYS_INLINE void *hook_real(const struct hook *hook, struct binding *first, size_t export,
                              const void *caller)
{
    return likely(binding_serves(first, caller)) ? LOAD(first->real)
                                                 : hook_bind(hook, first, export, caller);
}

/* clang-format off */

#define UNWRAP(...) __VA_ARGS__

#define HOOK_FUNCTION(function, name, handler, layout, target) \
    int function(handler##_PARAMS) \
    { \
        const void *caller_ = __builtin_return_address(0); \
        bool per_thread_ = __builtin_strstr(name, PER_THREAD_MARK) != NULL; \
        struct call call_ = {target, name, caller_, per_thread_, {UNWRAP layout}}; \
        return handler(call_, handler##_ARGS); \
    }

#define HOOK_THUNK(id, name, handler, layout, n) \
    static HOOK_FUNCTION(thunk##n##_##id, name, handler, layout, LOAD(state_##id.reals[n]))

/* No export is a default version, so dlsym never finds one: see exports.map. */
#define HOOK_EXPORT(id, name, handler, layout, n, version) \
    __asm__(".symver kprof_export" #n "_" #id ", " name "@" version); \
    __attribute__((visibility("default"))) \
    HOOK_FUNCTION(kprof_export##n##_##id, name, handler, layout, \
                  hook_real(&hooks[row_of_##id], &state_##id.bindings[n], n, caller_))

#define HOOK_BODY(id, name, handler, layout, stem, exports) \
    _Static_assert(sizeof(name) <= HOOK_NAME_SIZE, "the name fits"); \
    static struct hook_state state_##id; \
    exports \
    HOOK_THUNK(id, name, handler, layout, 0) HOOK_THUNK(id, name, handler, layout, 1) \
    HOOK_THUNK(id, name, handler, layout, 2) HOOK_THUNK(id, name, handler, layout, 3) \
    struct hook_parts parts_of_##id(void) \
    { \
        return (struct hook_parts){stem, &state_##id, kprof_export0_##id, \
                                   {thunk0_##id, thunk1_##id, thunk2_##id, thunk3_##id}}; \
    }

/* `symbol` is only ever pasted or quoted: cuda.h defines many of these names as macros. */
#define DRIVER_HOOK(symbol, handler, since, ...) \
    HOOK_BODY(hook_##symbol, #symbol, handler, (__VA_ARGS__), "libcuda", \
              HOOK_EXPORT(hook_##symbol, #symbol, handler, (__VA_ARGS__), 0, /* guard: no-default-version */ "KPROF"))

/* A toolkit library's symbol version is its soname. */
#define TOOLKIT_HOOK(symbol, handler, stem) \
    HOOK_BODY(hook_##symbol, #symbol, handler, (), stem, \
              HOOK_EXPORT(hook_##symbol, #symbol, handler, (), 0, "KPROF") \
              HOOK_EXPORT(hook_##symbol, #symbol, handler, (), 1, stem ".so.12") \
              HOOK_EXPORT(hook_##symbol, #symbol, handler, (), 2, stem ".so.13"))

/* clang-format on */

/* These mark the hooks that a training step calls. record/core/state.h says why. */
#define HOT_STATE(symbol) HOT_DATA static struct hook_state state_hook_##symbol;
#define HOT_THUNK(symbol, handler) \
    HOT_STATE(symbol) HOT_CODE static int thunk0_hook_##symbol(handler##_PARAMS);
#define LAUNCH_THUNK(symbol, handler) \
    HOT_STATE(symbol) LAUNCH_CODE static int thunk0_hook_##symbol(handler##_PARAMS);
#define LAUNCH_EXPORT(symbol, handler, n)                                                   \
    LAUNCH_CODE __attribute__((visibility("default"))) int kprof_export##n##_hook_##symbol( \
        handler##_PARAMS);
