#include "record/native_stack.h"

#include "record/context.h"
#include "record/define.h"
#include "record/objects.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    BUILD_ID_MAX = 64
};

typedef int unwinder(void **addresses, int room);

static unwinder *unwind;

void native_stack_bind(void *(*look_up)(void *library, const char *symbol))
{
    if (LOAD(unwind))
        return;
    /* In the global scope it would take over the host's C++ exceptions. */
    void *library = dlopen("libunwind.so.8", RTLD_NOW | RTLD_LOCAL);
    unwinder *found = library ? look_up(library, "unw_backtrace") : NULL;
    if (!found) {
        dlerror();
        note_gap(TRACE_GAP_SLOW_UNWINDER);
        found = backtrace;
    }
    /* The first call loads and sets up what later ones need. */
    void *first;
    found(&first, 1);
    __atomic_store_n(&unwind, found, __ATOMIC_RELEASE);
}

void native_stack_find(struct native_stack *stack)
{
    unwinder *function = __atomic_load_n(&unwind, __ATOMIC_ACQUIRE);
    int depth = function ? function(stack->addresses, NATIVE_DEEPEST) : 0;
    stack->depth = depth > 0 ? depth : 0;
}

static trace_ref define_object(const struct object *object)
{
    char id[2 * BUILD_ID_MAX + 1] = "";
    for (size_t i = 0; i < object->build_id_size && i < BUILD_ID_MAX; i++)
        snprintf(id + 2 * i, 3, "%02x", object->build_id[i]);
    /* The report may be made from another folder. */
    char *absolute = *object->path && *object->path != '/' ? realpath(object->path, NULL) : NULL;
    struct trace_object record = {define_text(absolute ? absolute : object->path),
                                  *id ? define_text(id) : 0};
    free(absolute);
    return define(TRACE_OBJECT, &record, sizeof record);
}

trace_ref native_stack_define(const struct native_stack *stack, trace_ref parent)
{
    struct object object = {0};
    trace_ref object_ref = 0;
    for (size_t i = stack->depth; i-- > 0;) {
        /* One back from the return address is inside the call. */
        uintptr_t address = (uintptr_t)stack->addresses[i] - 1;
        if (!object_holds(&object, (const void *)address)) {
            object_ref = 0;
            if (!object_at((const void *)address, &object))
                continue;
        }
        if (object_holds(&object, (const void *)native_stack_define))
            continue;
        LOCKED();
        if (!object_ref)
            object_ref = define_object(&object);
        parent = context_node((struct trace_context){parent, TRACE_CONTEXT_NATIVE, object_ref,
                                                     address - object.base});
        if (!parent)
            return 0;
    }
    return parent;
}
