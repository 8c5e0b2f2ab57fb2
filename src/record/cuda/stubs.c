/* Keeps the kernel names that a program registers with the CUDA runtime. */
#include "record/cuda/stubs.h"

#include "base/vector.h"
#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/process.h"

/* The fat binary `owner` registers `handle` as `name`. With no handle, `owner` is unregistered.
 * With no name, `handle` is another handle for the stub `owner`. */
struct stub_event {
    const void *handle;
    const char *name;
    const void *owner;
};

TABLE static VECTOR(struct stub_event) events;
TABLE static size_t indexed;
/* Both give a position in `events`, counted from 1. */
TABLE static struct index registration_of_handle, end_of_owner;
TABLE static struct index aliases;

static void log_event(struct stub_event event)
{
    if (process_setting(SETTING_DISABLE))
        return;
    KEEP_CALLER_STATE();
    LOCKED();
    /* Some programs ask for a kernel's handle before each launch. */
    if (!event.handle) {
        index_free(&aliases);
    } else if (!event.name) {
        union index_value *stub = index_add(&aliases, digest_of_pointer(event.handle));
        if (!stub || stub->pointer == event.owner)
            return;
        stub->pointer = (void *)event.owner;
    }
    struct stub_event *last = vector_push(&events);
    if (last)
        *last = event;
    else
        indexed = SIZE_MAX; /* If this was an unload, names could now be freed memory. */
}

void record_stub(const void *stub, const char *name, const void *fat_binary)
{
    if (stub && name)
        log_event((struct stub_event){stub, name, fat_binary});
}

void record_stub_alias(const void *kernel, const void *stub)
{
    if (kernel)
        log_event((struct stub_event){kernel, NULL, stub});
}

void record_stubs_gone(const void *fat_binary)
{
    log_event((struct stub_event){.owner = fat_binary});
}

/* Adds the new events to the indexes. Returns false if any event is missing from them. */
static bool update_indexes(void)
{
    for (; indexed < events.count; indexed++) {
        const struct stub_event *event = &events.items[indexed];
        uint64_t position = indexed + 1;
        if (event->handle && !event->name)
            position = index_number(&registration_of_handle, digest_of_pointer(event->owner));
        union index_value *value =
            event->handle ? index_add(&registration_of_handle, digest_of_pointer(event->handle))
                          : index_add(&end_of_owner, digest_of_pointer(event->owner));
        if (!value)
            return false;
        value->number = position;
    }
    return indexed == events.count;
}

const char *stub_name(const void *handle)
{
    uint64_t position =
        update_indexes() ? index_number(&registration_of_handle, digest_of_pointer(handle)) : 0;
    if (!position)
        return NULL;
    const struct stub_event *event = &events.items[position - 1];
    return position > index_number(&end_of_owner, digest_of_pointer(event->owner)) ? event->name
                                                                                   : NULL;
}
