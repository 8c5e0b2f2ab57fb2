/* Records the C and C++ stack of the current call, as offsets into the loaded objects. */
#include "record/stacks/native_stack.h"

#include "record/core/context.h"
#include "record/core/define.h"
#include "record/stacks/unwinder.h"
#include "run/wrappers.h"

#include <stdio.h>
#include <stdlib.h>

void native_stack_find(struct native_stack *stack)
{
    stack->depth = unwinder_walk(stack->addresses, NATIVE_DEEPEST, &stack->digest);
    for (size_t i = 0; i < stack->depth; i++)
        stack->digest = digest_mix(stack->digest, (uintptr_t)stack->addresses[i]);
}

static trace_ref define_object(const struct object *object)
{
    char id[2 * sizeof object->build_id + 1] = "";
    for (size_t i = 0; i < object->build_id_size; i++)
        snprintf(id + 2 * i, 3, "%02x", object->build_id[i]);
    /* The report may be made from another folder. */
    char *absolute = *object->path && *object->path != '/' ? realpath(object->path, NULL) : NULL;
    struct trace_object record = {define_text(absolute ? absolute : object->path),
                                  *id ? define_text(id) : 0};
    free(absolute);
    unwinder_watch(object);
    return define(TRACE_OBJECT, &record, sizeof record);
}

trace_ref native_stack_define(const struct native_stack *stack, trace_ref parent)
{
    struct object object = {0};
    trace_ref object_ref = 0;
    for (size_t i = stack->depth; i-- > 0;) {
        /* The byte before the return address is part of the call instruction. */
        uintptr_t address = (uintptr_t)stack->addresses[i] - 1;
        if (!object.path || !object_holds(&object, (const void *)address)) {
            object_ref = 0;
            if (!object_at((const void *)address, &object))
                continue;
        }
        if (object_holds(&object, (const void *)native_stack_define) ||
            strstr(basename(object.path), WRAPPER_FILE_START))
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
