/* Remembers each live allocation, so that its end can be taken out of the ledger. */
#include "record/cuda/allocations.h"

#include "base/vector.h"
#include "record/core/caller_state.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/cuda/driver.h"

struct allocation {
    uint64_t bytes;
    uintptr_t context; /* 0 if it outlives its context */
    trace_ref holder;
    uint32_t handles, mappings;
};

struct mapping {
    struct allocation *allocation; /* NULL for memory that another process owns */
    uint64_t size;
};

TABLE static struct index by_address, by_handle, mappings;

void allocations_after_fork(void)
{
    index_forget(&by_address);
    index_forget(&by_handle);
    index_forget(&mappings);
}

static void end_if_unused(struct allocation *allocation)
{
    if (allocation && !allocation->handles && !allocation->mappings) {
        ledger_remove(allocation->holder, allocation->bytes);
        free(allocation);
    }
}

/* What had the same key before must have ended unseen. */
static void put(struct index *index, uint64_t id, struct allocation *allocation)
{
    union index_value *slot = index_add(index, digest_of_number(id));
    struct allocation *old = slot ? slot->pointer : allocation;
    if (slot)
        slot->pointer = allocation;
    else
        note_gap(TRACE_GAP_LOST_ALLOCATIONS);
    if (old)
        old->handles = 0;
    end_if_unused(old);
}

void record_allocation(const struct allocation_call *call, bool is_handle, uint64_t id)
{
    if (!call->bytes || !process_record())
        return;
    KEEP_CALLER_STATE();
    CUcontext context = NULL;
    if (!is_handle && call->kind != TRACE_ALLOCATION_POOL)
        ASK(current_context, &context);
    struct allocation *allocation = malloc(sizeof *allocation);
    trace_ref holder = allocation ? ledger_add(call) : 0;
    if (!holder) {
        note_gap(TRACE_GAP_LOST_ALLOCATIONS);
        free(allocation);
        return;
    }
    *allocation = (struct allocation){call->bytes, (uintptr_t)context, holder, is_handle, 0};
    LOCKED();
    put(is_handle ? &by_handle : &by_address, id, allocation);
}

void record_failed_allocation(const struct allocation_call *call)
{
    KEEP_CALLER_STATE();
    if (process_record())
        ledger_add_failure(call);
}

struct allocation *record_free_begin(uint64_t address)
{
    LOCKED();
    return index_remove(&by_address, digest_of_number(address)).pointer;
}

void record_free_end(struct allocation *allocation, uint64_t address, bool is_freed)
{
    if (!allocation)
        return;
    KEEP_CALLER_STATE();
    LOCKED();
    if (is_freed)
        end_if_unused(allocation);
    else
        put(&by_address, address, allocation);
}

/* The driver returns the handle that was mapped, even if that was released since. */
void record_handle_retained(uint64_t handle, uint64_t address)
{
    KEEP_CALLER_STATE();
    LOCKED();
    struct allocation *allocation = index_pointer(&by_handle, digest_of_number(handle));
    const struct mapping *mapping = index_pointer(&mappings, digest_of_number(address));
    if (allocation) {
        allocation->handles++;
    } else if (mapping && mapping->allocation && !mapping->allocation->handles) {
        mapping->allocation->handles = 1;
        put(&by_handle, handle, mapping->allocation);
    }
}

void record_handle_ending(uint64_t handle)
{
    KEEP_CALLER_STATE();
    LOCKED();
    struct allocation *allocation = index_pointer(&by_handle, digest_of_number(handle));
    if (allocation && !--allocation->handles)
        end_if_unused(index_remove(&by_handle, digest_of_number(handle)).pointer);
}

void record_mapping(uint64_t address, uint64_t size, uint64_t handle)
{
    KEEP_CALLER_STATE();
    LOCKED();
    record_mappings_ending(address, 1);
    struct mapping *mapping = malloc(sizeof *mapping);
    if (!mapping || !remember_pointer(&mappings, digest_of_number(address), mapping)) {
        free(mapping);
        return;
    }
    *mapping = (struct mapping){index_pointer(&by_handle, digest_of_number(handle)), size};
    if (mapping->allocation)
        mapping->allocation->mappings++;
}

/* One call may end several mappings that follow each other. */
void record_mappings_ending(uint64_t address, uint64_t size)
{
    KEEP_CALLER_STATE();
    LOCKED();
    struct mapping *mapping;
    for (uint64_t done = 0;
         done < size &&
         (mapping = index_remove(&mappings, digest_of_number(address + done)).pointer);
         free(mapping)) {
        done += mapping->size;
        if (mapping->allocation)
            mapping->allocation->mappings--;
        end_if_unused(mapping->allocation);
    }
}

void record_context_freed(CUcontext context)
{
    KEEP_CALLER_STATE();
    LOCKED();
    VECTOR(struct digest) ended = {0};
    index_each(each, &by_address) {
        const struct allocation *allocation = each.slot->value.pointer;
        struct digest *key =
            context && allocation->context == (uintptr_t)context ? vector_push(&ended) : NULL;
        if (key)
            *key = each.slot->key;
    }
    vector_each(key, &ended)
        end_if_unused(index_remove(&by_address, *key).pointer);
    free(ended.items);
}

void record_primary(CUdevice device, CUcontext context)
{
    KEEP_CALLER_STATE();
    LOCKED();
    memo_set(MEMO_PRIMARY, &device, sizeof device, (uintptr_t)context);
}

CUcontext primary_of(CUdevice device)
{
    LOCKED();
    return (CUcontext)memo_get(MEMO_PRIMARY, &device, sizeof device);
}
