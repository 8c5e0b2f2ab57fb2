/* Finds hooks by name, and keeps track of the real functions behind each hook. */
#include "hook.h"

#include "discover.h"
#include "linker/lookup.h"
#include "linker/objects.h"
#include "record/core/caller_state.h"
#include "record/core/lock.h"
#include "record/cuda/notes.h"

#include <cuda.h>
#include <stdio.h>
#include <string.h>

#define EACH_HOOK(hook) for (const struct hook *hook = hooks; hook < hooks + HOOK_COUNT; hook++)

const struct hook hooks[HOOK_COUNT] = {
#define X(symbol, handler, since, ...) {#symbol, since, (since) != 0},
    ALL_HOOKS(X)
#undef X
};

struct hook_parts hook_parts(const struct hook *hook)
{
    switch (hook - hooks) {
#define X(symbol, ...)         \
    case row_of_hook_##symbol: \
        return parts_of_hook_##symbol();
        ALL_HOOKS(X)
#undef X
    default:
        __builtin_unreachable();
    }
}

EARLY const struct hook *hook_named(const char *name)
{
    EACH_HOOK(hook)
        /* guard: whole-name */
        if (same_text(hook->name, name))
            return hook;
    return NULL;
}

/* A driver name is a plain name, then perhaps _vN, then perhaps _ptsz. */
EARLY static bool has_plain_name(const struct hook *hook, const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (hook->name[i] != name[i])
            return false;
    return hook->is_in_driver && (!hook->name[length] || hook->name[length] == '_');
}

static const struct hook *newest_variant(const char *name, int version, bool per_thread)
{
    const struct hook *best = NULL;
    size_t length = strlen(name);
    EACH_HOOK(hook)
        /* The table lists the oldest variant first. */
        if (has_plain_name(hook, name, length) &&
            (strstr(hook->name, PER_THREAD_MARK) != NULL) == per_thread &&
            (!best || /* guard: variant-by-version */ hook->since <= version))
            best = hook;
    /* The 32-bit functions from before CUDA 3.2 have no hooks. */
    return best && best->since > version && strstr(best->name, "_v2") ? NULL : best;
}

const struct hook *hook_for_query(const char *name, int version, bool per_thread)
{
    const struct hook *hook = per_thread ? newest_variant(name, version, true) : NULL;
    return hook ? hook : newest_variant(name, version, false);
}

EARLY bool hook_is_unknown_variant(const char *name)
{
    size_t length = 0;
    while (name[length] && name[length] != '_')
        length++;
    const char *rest = name + length;
    if (!length || !*rest || rest[1] != 'v' || rest[2] < '0' || rest[2] > '9')
        return false;
    for (rest += 2; *rest >= '0' && *rest <= '9';)
        rest++;
    if (*rest && !same_text(rest, "_ptsz") && !same_text(rest, "_ptds"))
        return false;
    EACH_HOOK(hook)
        if (has_plain_name(hook, name, length))
            return true;
    return false;
}

static void *take_thunk(const struct hook *hook, void *real)
{
    LOCKED();
    struct hook_state *state = hook_parts(hook).state;
    size_t chosen = HOOK_THUNKS;
    for (size_t i = HOOK_THUNKS; i-- > 0;)
        if (!state->reals[i] || (LOAD(state->thunk_is_stale[i]) && chosen == HOOK_THUNKS))
            chosen = i;
    for (size_t i = 0; i < HOOK_THUNKS; i++)
        /* guard: same-thunk-again */
        if (state->reals[i] == real)
            chosen = i;
    if (chosen == HOOK_THUNKS)
        return NULL;
    STORE(state->thunk_is_stale[chosen], false);
    STORE_RELEASE(state->reals[chosen], real);
    /* guard: thunk-for-each-copy */
    return hook_parts(hook).thunks[chosen];
}

void *hook_wrap(const struct hook *hook, void *real)
{
    void *thunk = linker_is_ours(real) ? real : take_thunk(hook, real);
    if (!thunk)
        note_unhooked(hook->name, 0);
    return thunk ? thunk : real;
}

/* Only a weak reference can call a hook whose library is not loaded. */
static int missing_function(void)
{
    return CUDA_ERROR_NOT_FOUND;
}

void *hook_bind(const struct hook *hook, struct binding *first, size_t export, const void *caller)
{
    EACH_BINDING(known, first)
        if (binding_serves(known, caller))
            return LOAD(known->real);

    KEEP_CALLER_STATE();
    const char *stem = hook_parts(hook).stem;
    char version[32];
    if (export)
        snprintf(version, sizeof version, "%s.so.%zu", stem,
                 /* guard: major-of-the-export */ FIRST_HOOKED_MAJOR + export - 1);
    struct binding binding = binding_resolve(
        &(struct reference){hook->name, stem, export ? version : NULL, hook}, caller);
    if (!binding.real)
        return missing_function;
    discover_libraries(hook->is_in_driver ? binding.real : NULL);
    binding_publish(&first, binding);
    return binding.real;
}

bool hook_export_can_serve(const struct hook *hook, const void *real)
{
    struct hook_state *state = hook_parts(hook).state;
    for (size_t i = 0; i < HOOK_THUNKS; i++)
        if (LOAD(state->reals[i]) == real)
            return false;
    EACH_BINDING(binding, state->bindings)
        if (LOAD(binding->size) && LOAD(binding->real) != real)
            return false;
    return true;
}

void hooks_drop_unloaded(void)
{
    EACH_HOOK(hook) {
        struct hook_state *state = hook_parts(hook).state;
        for (size_t i = 0; i < HOOK_EXPORTS; i++)
            bindings_drop(&state->bindings[i], false);
        for (size_t i = 0; i < HOOK_THUNKS; i++)
            if (LOAD(state->reals[i]) && !object_exists_at(LOAD(state->reals[i])))
                STORE(state->thunk_is_stale[i], true);
    }
}
