#include "catalog.h"

#include "linker.h"
#include "record/define.h"

#include <string.h>

#define PER_THREAD_SUFFIX "_ptsz"

#define X(symbol, handler, since) extern HIDDEN const struct hook hook_##symbol;
ALL_HOOKS(X)
#undef X

static const struct hook *const hooks[] = {
#define X(symbol, handler, since) &hook_##symbol,
    ALL_HOOKS(X)
#undef X
        NULL};

EARLY const struct hook *hook_named(const char *name)
{
    for (const struct hook *const *hook = hooks; *hook; hook++)
        if (same_text((*hook)->name, name))
            return *hook;
    return NULL;
}

/* A driver name is a plain name, then perhaps _vN, then perhaps _ptsz. */
EARLY static bool has_plain_name(const struct hook *hook, const char *name, size_t length)
{
    for (size_t i = 0; i < length; i++)
        if (hook->name[i] != name[i])
            return false;
    return hook->library == LIBRARY_DRIVER && (!hook->name[length] || hook->name[length] == '_');
}

static const struct hook *newest_variant(const char *name, int version, bool per_thread)
{
    const struct hook *best = NULL;
    size_t length = strlen(name);
    for (const struct hook *const *hook = hooks; *hook; hook++)
        /* Variants stand oldest first. */
        if (has_plain_name(*hook, name, length) &&
            (strstr((*hook)->name, PER_THREAD_SUFFIX) != NULL) == per_thread &&
            (!best || (*hook)->since <= version))
            best = *hook;
    return best;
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
    if (*rest && !same_text(rest, PER_THREAD_SUFFIX))
        return false;
    for (const struct hook *const *hook = hooks; *hook; hook++)
        if (has_plain_name(*hook, name, length))
            return true;
    return false;
}

static void *thunk_for(const struct hook *hook, const void *real)
{
    for (size_t i = 0; i < HOOK_THUNKS; i++)
        if (hook->thunks[i] == real || LOAD(hook->state->reals[i]) == real)
            return hook->thunks[i];
    return NULL;
}

bool hook_wraps(const struct hook *hook, const void *real)
{
    return thunk_for(hook, real);
}

/* A library that is closed and opened again may come back elsewhere, or another in its place. */
static bool is_gone(const struct hook *hook, void *real)
{
    struct object object;
    return !object_at(real, &object) || !linker_find_from(&object, hook->name, NULL) ||
           (hook->library != LIBRARY_DRIVER && linker_find_from(&object, hook->name, NULL) != real);
}

void *hook_wrap(const struct hook *hook, void *real)
{
    void *thunk = thunk_for(hook, real);
    for (size_t i = 0; !thunk && i < 2 * HOOK_THUNKS; i++) {
        void **slot = &hook->state->reals[i % HOOK_THUNKS];
        void *holder = LOAD(*slot);
        if (!holder || (i >= HOOK_THUNKS && is_gone(hook, holder)))
            __atomic_compare_exchange_n(slot, &holder, real, false, __ATOMIC_SEQ_CST,
                                        __ATOMIC_SEQ_CST);
        thunk = thunk_for(hook, real);
    }
    if (!thunk)
        note_unhooked(hook->name, 0);
    return thunk ? thunk : real;
}
