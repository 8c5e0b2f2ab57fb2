#include "bind.h"

#include "catalog.h"
#include "discover.h"
#include "linker/lookup.h"
#include "linker/symbols.h"
#include "record/core/caller_state.h"
#include "record/core/define.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PAGE = 4096,
    FIRST_MAJOR = 12
};

#define X(id, stem) [LIBRARY_##id] = (stem),
static const char *const stems[] = {LIBRARIES(X)};
#undef X

/* Only a weak reference gets this far with no library behind it. */
static int missing_function(void)
{
    return CUDA_ERROR_NOT_FOUND;
}

static void *find_global(const struct reference *reference)
{
    void *first = linker_find(RTLD_NEXT, reference->name, NULL);
    struct object object;
    /* An unversioned definition, such as another preload's, satisfies any version. */
    if (!reference->version ||
        (first && object_at(first, &object) &&
         (!strstr(basename(object.path), reference->stem) ||
          symbols_find(reference->name, reference->version, object.position, object.position)
                  .first == first)))
        return first;
    return linker_find(RTLD_NEXT, reference->name, reference->version);
}

/* With several definitions, as when wheels bundle their own copies, the answer depends on the
 * caller's scope, which only the dynamic linker knows. */
static void *resolve(const struct reference *reference, const struct object *caller)
{
    struct object ours;
    object_at(reference->exporter, &ours);
    struct definitions all =
        symbols_find(reference->name, reference->version, ours.position + 1, SIZE_MAX);
    if (all.count == 0 || (/* guard: one-definition-needs-no-dlsym */ all.count == 1 && all.first))
        return all.first;

    void *real = find_global(reference);
    if ((!real || object_holds(&ours, real)) && caller->path && *caller->path)
        real = linker_find_from(caller, reference->name, reference->version);
    /* After a tail call the return address names someone else. */
    return real && !object_holds(&ours, real) ? real : all.first;
}

struct binding binding_resolve(const struct reference *reference, const void *caller)
{
    struct object object = {.start = (uintptr_t)caller / PAGE * PAGE};
    object.end = object.start + PAGE;
    object_at(caller, &object);
    return (struct binding){object.start, object.end - object.start, resolve(reference, &object),
                            NULL};
}

void binding_publish(struct binding **list, struct binding binding)
{
    LOCKED();
    while (*list && LOAD((*list)->size))
        list = &(*list)->next;
    struct binding *place = *list ? *list : calloc(1, sizeof *place);
    if (!place)
        return;
    __atomic_store_n(&place->real, binding.real, __ATOMIC_RELAXED);
    __atomic_store_n(&place->start, binding.start, __ATOMIC_RELEASE);
    __atomic_store_n(&place->size, binding.size, __ATOMIC_RELEASE);
    __atomic_store_n(list, place, __ATOMIC_RELEASE);
}

void bindings_drop(struct binding *first, bool all)
{
    struct object object;
    EACH_BINDING(binding, first)
        if (LOAD(binding->size) &&
            (all || !object_at((const void *)LOAD(binding->start), &object) ||
             !object_at(LOAD(binding->real), &object)))
            __atomic_store_n(&binding->size, 0, __ATOMIC_RELEASE);
}

void *hook_bind(const struct hook *hook, struct binding *first, size_t export, const void *caller)
{
    struct binding *known = first;
    do {
        if (binding_serves(known, caller))
            return LOAD(known->real);
    } while ((known = __atomic_load_n(&known->next, __ATOMIC_ACQUIRE)));

    KEEP_CALLER_STATE();
    char version[32];
    if (export)
        snprintf(version, sizeof version, "%s.so.%zu", stems[hook_parts(hook).library],
                 /* guard: major-of-the-export */ FIRST_MAJOR + export - 1);
    struct binding binding =
        binding_resolve(&(struct reference){hook->name, stems[hook_parts(hook).library],
                                            export ? version : NULL, hook},
                        caller);
    if (!binding.real)
        return missing_function;
    discover_libraries(hook_parts(hook).library == LIBRARY_DRIVER ? binding.real : NULL);
    binding_publish(&first, binding);
    return binding.real;
}

bool hook_binds_only(const struct hook *hook, const void *real)
{
    EACH_BINDING(binding, hook_parts(hook).state->bindings)
        if (LOAD(binding->size) && LOAD(binding->real) != real)
            return false;
    return true;
}

void hook_drop_unloaded(const struct hook *hook)
{
    struct hook_state *state = hook_parts(hook).state;
    struct object object;
    for (size_t export = 0; export < HOOK_EXPORTS; export ++)
        bindings_drop(&state->bindings[export], false);
    for (size_t i = 0; i < HOOK_THUNKS; i++) {
        void *real = LOAD(state->reals[i]);
        if (real && !object_at(real, &object))
            __atomic_store_n(&state->thunk_is_stale[i], true, __ATOMIC_RELAXED);
    }
}
