/* Records NCCL's communicators and collectives. */
#include "record/cuda/collectives.h"

#include "record/core/budget.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/core/timer.h"
#include "record/stacks/stack.h"

#include <stdlib.h>

/* As `collectives` of a record, this keeps the reader from comparing it with other ranks. */
#define NOT_COMPARABLE UINT64_MAX

enum {
    MOST_LIVE = 1 << 16
};

/* It counts from the start, so that its numbers are right if it gets its record only later. */
struct communicator {
    uint64_t id, collectives;
    int32_t rank, size;
    trace_ref record;
    bool was_created, is_shared; /* the second means that the process has several of its ranks */
};

TABLE static struct index live;
static trace_ref other_record; /* for calls whose communicator is unknown or has no record */
static struct budget records = {.free = 1024, .step = 256};
static bool lost_count; /* a communicator may have been used before it was in `live` */
static int32_t only_device = -1;
static bool has_several_devices;

static struct communicator *communicator_for(uint64_t id)
{
    struct communicator *found = index_pointer(&live, digest_of_number(id));
    if (found || !id)
        return found;
    found = live.count < MOST_LIVE ? malloc(sizeof *found) : NULL;
    if (found && remember_pointer(&live, digest_of_number(id), found)) {
        *found = (struct communicator){.id = id, .rank = -1, .size = -1};
        return found;
    }
    free(found);
    lost_count = true;
    return NULL;
}

static trace_ref new_record(uint64_t id)
{
    const struct trace_communicator record = {
        .id = id, .rank = -1, .size = -1, .collectives = NOT_COMPARABLE};
    return append(TRACE_COMMUNICATOR, &record, sizeof record);
}

static struct trace_communicator *admit(struct communicator *communicator)
{
    if (!communicator->record &&
        budget_admits_after(&records, digest_of_number(communicator->id), 1))
        communicator->record = new_record(communicator->id);
    return communicator->record ? record_body(communicator->record) : NULL;
}

/* A collective does not say which of the process's ranks issues it. Ranks need a GPU each, so a
 * process that uses NCCL on one GPU has only one. */
static void publish(const struct communicator *communicator)
{
    if (!communicator->record)
        return;
    struct trace_communicator *record = record_body(communicator->record);
    bool is_shared = communicator->is_shared || has_several_devices;
    record->rank = is_shared ? -1 : communicator->rank;
    record->size = communicator->size;
    STORE_RELEASE(record->collectives,
                  is_shared || lost_count ? NOT_COMPARABLE : communicator->collectives);
}

/* Another preload may call NCCL from our own call to open or mmap. */
static bool can_record(void)
{
    return !record_lock_is_ours() && process_record();
}

/* A creation that is non-blocking or in a group gives no id yet, but it does give the device. */
void record_communicator_created(const struct nccl_call *call)
{
    if (!can_record())
        return;
    KEEP_CALLER_STATE();
    LOCKED();
    only_device = only_device < 0 ? call->device : only_device;
    has_several_devices |=
        call->device_count > 1 || (call->device >= 0 && call->device != only_device);
    struct communicator *communicator = communicator_for(call->id);
    if (!communicator)
        return;
    communicator->is_shared |= communicator->was_created;
    communicator->was_created = true;
    communicator->rank = call->rank;
    communicator->size = call->device_count > 0 ? call->device_count : call->size;
    admit(communicator);
    publish(communicator);
}

void record_communicator_ended(const struct nccl_call *call)
{
    if (!can_record())
        return;
    KEEP_CALLER_STATE();
    LOCKED();
    struct communicator *communicator = index_remove(&live, digest_of_number(call->id)).pointer;
    if (communicator && communicator->record) {
        communicator->rank = call->rank;
        communicator->size = call->size;
        publish(communicator);
        ((struct trace_communicator *)record_body(communicator->record))->ended_ticks = ticks_now();
    }
    free(communicator);
}

static void add_to_total(trace_ref communicator, trace_ref name, uint64_t bytes)
{
    const struct trace_collective_total empty = {communicator, name, 0, 0};
    trace_ref ref = communicator && name ? define(TRACE_COLLECTIVE_TOTAL, &empty, sizeof empty) : 0;
    if (!ref)
        return;
    struct trace_collective_total *total = record_body(ref);
    STORE(total->count, total->count + 1);
    STORE(total->bytes, total->bytes + bytes);
}

void record_transfer(const char *name, const struct nccl_call *call, bool is_collective)
{
    if (!can_record())
        return;
    KEEP_CALLER_STATE();
    struct trace_collective entry = {.bytes = call->bytes, .ticks = ticks_now()};
    timer_check(entry.ticks);
    entry.stack = is_collective && call->id ? stack_python() : 0;

    LOCKED();
    entry.name = define_text(name);
    struct communicator *communicator = communicator_for(call->id);
    struct trace_communicator *record = communicator ? admit(communicator) : NULL;
    /* The numbers go on during a pause, or the rank would seem to be behind. */
    if (record && is_collective)
        record->recent[communicator->collectives % TRACE_RECENT_COLLECTIVES] = entry;
    if (communicator) {
        communicator->collectives += is_collective;
        publish(communicator);
    }
    if (context_is_paused())
        return;
    if (!record && !other_record)
        other_record = new_record(0);
    add_to_total(record ? communicator->record : other_record, entry.name, call->bytes);
}

void collectives_after_fork(void)
{
    index_forget(&live);
    other_record = 0;
    records.used = 0;
    only_device = -1;
    lost_count = has_several_devices = false;
}
