/* Keeps the name and module of each kernel handle, and writes kernels to the trace. */
#include "record/cuda/kernels.h"

#include "record/core/cache.h"
#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/cuda/driver.h"
#include "record/cuda/modules.h"
#include "record/cuda/stubs.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct function {
    module_id module;
    uint32_t epoch;   /* the last epoch in which this was checked */
    trace_ref kernel; /* its record; 0 until it is launched in that epoch */
    bool used;        /* some thread may have cached the handle */
    char name[];      /* empty until known */
};

TABLE static struct index functions;

static struct function *find(const void *handle)
{
    return index_pointer(&functions, digest_of_pointer(handle));
}

static struct function *remember(const void *handle, module_id module, const char *name)
{
    struct function *old = find(handle);
    /* guard: handle-reused-after-unload */
    if (old && old->module == module && (!*name || strcmp(old->name, name) == 0))
        return old;
    if (old && old->used)
        epoch_advance();
    record_retry_soon();

    size_t size = strlen(name) + 1;
    struct function *function = malloc(sizeof *function + size);
    if (!function || !remember_pointer(&functions, digest_of_pointer(handle), function)) {
        free(function);
        free(index_remove(&functions, digest_of_pointer(handle)).pointer);
        return NULL;
    }
    *function = (struct function){.module = module, .epoch = *name ? LOAD(shared_state.epoch) : 0};
    memcpy(function->name, name, size);
    free(old);
    return function;
}

void record_function(const void *handle, const void *module, const char *name)
{
    if (!process_record())
        return;
    KEEP_CALLER_STATE();
    LOCKED();
    remember(handle, module_of(module), /* guard: name-from-hook */ name ? name : "");
}

void record_functions(void *const *handles, unsigned room, const void *module, bool is_library)
{
    if (!handles || !process_record())
        return;
    KEEP_CALLER_STATE();
    unsigned count = 0;
    if (!(is_library ? ASK(kernel_count, &count, module) : ASK(function_count, &count, module)))
        return;
    LOCKED();
    for (unsigned i = 0; i < count && i < room; i++)
        remember(handles[i], module_of(module), "");
}

ALWAYS_INLINE struct launch_key alias_key(const void *handle, const void *original)
{
    struct launch_key key = key_for(KEY_ALIAS, (uintptr_t)handle, 0, 0);
    key.stream = (uintptr_t)original;
    return key;
}

__attribute__((noinline)) static void remember_alias(const void *handle, const void *original)
{
    if (!process_record())
        return;
    KEEP_CALLER_STATE();
    uint32_t epoch = LOAD(shared_state.epoch);
    record_lock();
    struct function *known = find(original);
    struct function *alias = remember(handle, known ? known->module : 0, known ? known->name : "");
    bool is_settled = known && alias && *known->name;
    if (is_settled)
        known->used = alias->used = true;
    record_unlock();
    struct launch_key key = alias_key(handle, original);
    if (is_settled)
        cache_add(&key, (struct counter){0}, epoch, false);
}

/* cuBLAS asks again before each launch of some kernels, so the thread's cache avoids the lock. */
HOT_CODE void record_function_alias(const void *handle, const void *original)
{
    struct launch_key key = alias_key(handle, original);
    if (unlikely(!cache_find(&key)))
        remember_alias(handle, original);
}

/* Both take a CUfunction or a CUkernel, and give NULL when the driver does not say. */
static const char *ask_name(const void *handle)
{
    const char *name = NULL;
    if (handle && (ASK(kernel_name, &name, handle) || ASK(function_name, &name, handle)))
        return name;
    return NULL;
}

static const void *ask_owner(const void *handle)
{
    const void *owner = NULL;
    return ASK(kernel_library, &owner, handle) || ASK(function_module, &owner, handle) ? owner
                                                                                       : NULL;
}

/* A handle can be reused without any hook seeing it, so we ask the driver again in each epoch. */
static struct function *verified(const void *handle, bool may_ask)
{
    uint32_t epoch = LOAD(shared_state.epoch);
    struct function *function = find(handle);
    if (function && function->epoch == epoch &&
        (!function->module || module_is_loaded(function->module)))
        return function;

    const char *name = NULL;
    const void *owner = NULL;
    if (may_ask) {
        /* cuFFT gets its functions through a private interface, so no hook saw their module. */
        bool needs_owner = !function || !module_is_loaded(function->module);
        record_unlock();
        name = ask_name(handle);
        owner = name && needs_owner ? ask_owner(handle) : NULL;
        record_lock();
        function = find(handle);
    }
    bool loaded = function && module_is_loaded(function->module);
    if (name && *name) {
        bool same = loaded && (!*function->name || strcmp(function->name, name) == 0);
        function = remember(handle, same ? function->module : module_of(owner), name);
    } else if (!function || !*function->name || (!loaded && (function->module || !may_ask))) {
        return NULL;
    }
    if (function) {
        function->epoch = epoch;
        function->kernel = 0;
    }
    return function;
}

const char *kernel_name(const void *handle, enum handle_kind kind)
{
    const char *name = kind == RUNTIME_HANDLE ? stub_name(handle) : NULL;
    const struct function *function = name ? NULL : verified(handle, kind == DRIVER_HANDLE);
    return function ? function->name : name;
}

static trace_ref define_kernel(const char *name, module_id module)
{
    struct trace_kernel kernel = {.symbol = define_text(name), .load = module_load(module)};
    if (!kernel.symbol)
        return 0;
    trace_ref ref = define(TRACE_KERNEL, &kernel, sizeof kernel);
    /* If the trace is full, count under another kernel of this name, so the total stays exact. */
    if (!ref)
        return memo_get(MEMO_KERNEL_OF_SYMBOL, &kernel.symbol, sizeof kernel.symbol);
    memo_set(MEMO_KERNEL_OF_SYMBOL, &kernel.symbol, sizeof kernel.symbol, ref);
    return ref;
}

trace_ref kernel_of(const void *handle, enum handle_kind kind, const void *cukernel)
{
    const char *name = kind == RUNTIME_HANDLE ? stub_name(handle) : NULL;
    if (name)
        return define_kernel(name, 0);

    struct function *function = verified(handle, kind == DRIVER_HANDLE);
    /* The driver makes a graph node's CUfunction itself, so only the CUkernel has a known load. */
    const struct function *other = cukernel ? find(cukernel) : NULL;
    if (other && module_is_loaded(other->module) &&
        (!function || (!function->module && strcmp(function->name, other->name) == 0)) &&
        *other->name)
        function = remember(handle, other->module, other->name);

    if (!function) {
        char placeholder[48];
        snprintf(placeholder, sizeof placeholder, "unnamed kernel %p", handle);
        note_gap(TRACE_GAP_UNNAMED_KERNEL);
        return define_kernel(placeholder, 0);
    }
    if (!function->kernel)
        function->kernel = define_kernel(function->name, function->module);
    function->used = true;
    return function->kernel;
}
