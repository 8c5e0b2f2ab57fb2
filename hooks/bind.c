/* Finds what a linked caller would have reached without us. */
#include "catalog.h"
#include "linker.h"
#include "record/define.h"
#include "record/guest.h"
#include "symbols.h"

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

static void *find_global(const struct hook *hook, const char *version)
{
    /* An unversioned definition, such as another preload's, satisfies any version. */
    void *first = linker_find(RTLD_NEXT, hook->name, NULL);
    struct object object;
    if (!version || (first && object_at(first, &object) &&
                     !strstr(basename(object.path), stems[hook->library])))
        return first;
    return linker_find(RTLD_NEXT, hook->name, version);
}

/* With several definitions, as when wheels bundle their own copies, the answer depends on the
 * caller's scope, which only the dynamic linker knows. */
static void *resolve(const struct hook *hook, const char *version, const struct object *caller)
{
    struct object self;
    object_at(missing_function, &self);
    struct definitions all = symbols_find(hook->name, version, self.position + 1, SIZE_MAX);
    if (all.count == 0 || (all.count == 1 && all.first))
        return all.first;

    void *real = find_global(hook, version);
    if (!real && caller->path && *caller->path)
        real = linker_find_from(caller, hook->name, version);
    /* After a tail call the return address names someone else. */
    return real && !object_holds(&self, real) ? real : all.first;
}

static void publish(struct binding *first, struct binding binding)
{
    LOCKED();
    struct binding *place = first;
    while (place->size && place->next)
        place = place->next;
    if (place->size) {
        struct binding *added = calloc(1, sizeof *added);
        if (!added)
            return;
        __atomic_store_n(&place->next, added, __ATOMIC_RELEASE);
        place = added;
    }
    __atomic_store_n(&place->real, binding.real, __ATOMIC_RELAXED);
    __atomic_store_n(&place->start, binding.start, __ATOMIC_RELEASE);
    __atomic_store_n(&place->size, binding.size, __ATOMIC_RELEASE);
}

#define EACH_BINDING(binding, first)               \
    for (struct binding *binding = first; binding; \
         binding = __atomic_load_n(&binding->next, __ATOMIC_ACQUIRE))

void *hook_bind(const struct hook *hook, size_t export, const void *caller)
{
    struct binding *first = &hook->state->bindings[export];
    struct binding *known = first;
    do {
        if (binding_serves(known, caller))
            return LOAD(known->real);
    } while ((known = __atomic_load_n(&known->next, __ATOMIC_ACQUIRE)));

    KEEP_HOST_STATE();
    char version[32];
    if (export)
        snprintf(version, sizeof version, "%s.so.%zu", stems[hook->library],
                 FIRST_MAJOR + export - 1);
    struct object object = {.start = (uintptr_t)caller / PAGE * PAGE};
    object.end = object.start + PAGE;
    object_at(caller, &object);
    void *real = resolve(hook, export ? version : NULL, &object);
    if (!real)
        return missing_function;
    linker_meet(hook->library == LIBRARY_DRIVER ? real : NULL);
    publish(first, (struct binding){object.start, object.end - object.start, real, NULL});
    return real;
}

bool hook_binds_only(const struct hook *hook, const void *real)
{
    EACH_BINDING(binding, &hook->state->bindings[0])
        if (LOAD(binding->size) && LOAD(binding->real) != real)
            return false;
    return true;
}

void hook_drop_unloaded(const struct hook *hook)
{
    struct object object;
    for (size_t export = 0; export < HOOK_EXPORTS; export ++)
        EACH_BINDING(binding, &hook->state->bindings[export])
            if (LOAD(binding->size) && (!object_at((const void *)LOAD(binding->start), &object) ||
                                        !object_at(LOAD(binding->real), &object)))
                __atomic_store_n(&binding->size, 0, __ATOMIC_RELEASE);
    for (size_t i = 0; i < HOOK_THUNKS; i++) {
        void *real = LOAD(hook->state->reals[i]);
        if (real && !object_at(real, &object))
            __atomic_store_n(&hook->state->thunk_is_stale[i], true, __ATOMIC_RELAXED);
    }
}
