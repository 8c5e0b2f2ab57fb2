/* Finds the function that a linked caller would have reached without kprof, and remembers it. */
#include "binding.h"

#include "linker/lookup.h"
#include "linker/symbols.h"
#include "record/core/lock.h"

#include <dlfcn.h>
#include <stdlib.h>
#include <string.h>

enum {
    PAGE = 4096
};

static void *find_global(const struct reference *reference)
{
    void *first = linker_find(RTLD_NEXT, reference->name, NULL);
    struct object object;
    /* An unversioned definition, such as another preload's, satisfies any version. */
    if (!reference->version ||
        (first && object_at(first, &object) &&
         (!strstr(basename(object.path), reference->stem) ||
          symbols_find_in(&object, reference->name, reference->version) == first)))
        return first;
    return linker_find(RTLD_NEXT, reference->name, reference->version);
}

/* With several definitions, as when wheels bundle their own copies, the answer depends on the
 * caller's scope, which only the dynamic linker knows. */
static void *resolve(const struct reference *reference, const struct object *caller)
{
    struct object ours = {0};
    bool has_list = object_at(reference->exporter, &ours);
    struct definitions all = symbols_find(reference->name, reference->version, ours.position + 1);
    if ((/* guard: dlsym-without-a-list */ has_list && all.count == 0) ||
        (/* guard: one-definition-needs-no-dlsym */ all.count == 1 && all.first))
        return all.first;

    void *real = find_global(reference);
    if ((!real || object_holds(&ours, real)) && caller->path && *caller->path)
        real = linker_find_from(caller->path, reference->name, reference->version);
    /* After a tail call the return address is not in the object that made the reference. */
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
    STORE(place->real, binding.real);
    STORE_RELEASE(place->start, binding.start);
    STORE_RELEASE(place->size, binding.size);
    __atomic_store_n(list, place, __ATOMIC_RELEASE);
}

void bindings_drop(struct binding *first, bool all)
{
    EACH_BINDING(binding, first)
        if (LOAD(binding->size) && (all || !object_exists_at((const void *)LOAD(binding->start)) ||
                                    !object_exists_at(LOAD(binding->real))))
            STORE_RELEASE(binding->size, 0);
}
