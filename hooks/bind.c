/* Finds what a linked caller would have reached without us. */
#include "hook.h"
#include "linker.h"
#include "record/define.h"
#include "record/guest.h"

#include <cuda.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    PAGE = 4096,
    FIRST_MAJOR = 12
};

static const char *const stems[] = {[LIBRARY_RUNTIME] = "libcudart",
                                    [LIBRARY_NVRTC] = "libnvrtc",
                                    [LIBRARY_NVJITLINK] = "libnvJitLink"};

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

static void *find_outside_us(const struct hook *hook, const struct object *object,
                             const char *version)
{
    /* The program's handle is the global scope, which has been searched. */
    void *found = *object->path ? linker_find_from(object, hook->name, version) : NULL;
    return linker_is_ours(found) ? NULL : found;
}

/* Outside the global scope the answer depends on the caller: wheels bundle their own copies. */
static struct binding resolve(const struct hook *hook, const char *version, const void *caller)
{
    struct binding binding = {.size = UINTPTR_MAX, .real = find_global(hook, version)};
    if (binding.real)
        return binding;

    struct object object;
    binding = (struct binding){.start = (uintptr_t)caller / PAGE * PAGE, .size = PAGE};
    if (object_at(caller, &object))
        binding = (struct binding){.start = object.start,
                                   .size = object.end - object.start,
                                   .real = find_outside_us(hook, &object, version)};
    /* After a tail call the return address names someone else. */
    for (size_t i = 0; !binding.real && object_numbered(i, &object); i++)
        binding.real = find_outside_us(hook, &object, version);
    return binding;
}

static void publish(struct binding *first, struct binding binding)
{
    LOCKED();
    if (!first->size) {
        __atomic_store_n(&first->start, binding.start, __ATOMIC_RELAXED);
        first->real = binding.real;
        __atomic_store_n(&first->size, binding.size, __ATOMIC_RELEASE);
        return;
    }
    struct binding **end = &first->next;
    while (*end)
        end = &(*end)->next;
    struct binding *added = malloc(sizeof *added);
    if (added) {
        *added = binding;
        __atomic_store_n(end, added, __ATOMIC_RELEASE);
    }
}

void *hook_bind(const struct hook *hook, size_t export, const void *caller)
{
    struct binding *first = &hook->state->bindings[export];
    const struct binding *known = first;
    do {
        uintptr_t size = __atomic_load_n(&known->size, __ATOMIC_ACQUIRE);
        if ((uintptr_t)caller - LOAD(known->start) < size)
            return known->real;
    } while ((known = __atomic_load_n(&known->next, __ATOMIC_ACQUIRE)));

    KEEP_HOST_STATE();
    char version[32];
    bool is_driver = hook->library == LIBRARY_DRIVER;
    if (!is_driver)
        snprintf(version, sizeof version, "%s.so.%zu", stems[hook->library], FIRST_MAJOR + export);
    struct binding binding = resolve(hook, is_driver ? NULL : version, caller);
    if (!binding.real)
        return missing_function;
    linker_keep(binding.real);
    linker_meet_stacks();
    if (is_driver)
        linker_meet_driver(binding.real);
    publish(first, binding);
    return binding.real;
}
