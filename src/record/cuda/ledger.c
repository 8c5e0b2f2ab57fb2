/* Keeps in the trace how much memory the process holds on each device, and who allocated it. */
#include "record/cuda/ledger.h"

#include "linker/objects.h"
#include "record/core/budget.h"
#include "record/core/cache.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/cuda/driver.h"
#include "record/cuda/streams.h"
#include "record/timing/ticks.h"

#include <sys/syscall.h>
#include <unistd.h>

enum {
    GROWTH_STEP_NS = 100000000,
    ASKING_SHARE = 1000, /* cuMemGetInfo takes at most this small a part of the time */
    AGE_PER_ASK = 16     /* while the ledger does not change */
};

static struct budget holders = {.free = 4096, .step = 256};
static uint64_t next_ask_ticks;

void ledger_after_fork(void)
{
    holders.used = next_ask_ticks = 0;
}

static uint64_t live_bytes(const struct trace_ledger *ledger)
{
    return ledger->allocated_bytes - ledger->freed_bytes;
}

static trace_ref known_ledger(int device)
{
    LOCKED();
    return memo_get(MEMO_LEDGER, &device, sizeof device);
}

/* The driver answers for the current context's device. We ask nothing during a graph capture. */
static struct trace_memory_info ask_driver(struct trace_ledger *ledger)
{
    size_t free_bytes;
    size_t total_bytes;
    if (slow_path_reasons() >= SLOW_CAPTURE ||
        driver_context_device(NULL) != ledger->device.number ||
        !ASK(memory_info, &free_bytes, &total_bytes))
        return (struct trace_memory_info){0};
    LOCKED();
    return ledger->info = (struct trace_memory_info){ticks_now(), total_bytes - free_bytes,
                                                     total_bytes, live_bytes(ledger)};
}

void ledger_on_timer(UNUSED uint64_t now_ns)
{
    uint64_t now = ticks_now();
    trace_ref ref = this_thread.cuda_context && now >= LOAD(next_ask_ticks) && LOAD(holders.used)
                        ? known_ledger(driver_context_device(NULL))
                        : 0;
    if (!ref)
        return;
    struct trace_ledger *ledger = record_body(ref);
    record_lock();
    bool is_due = ledger->info.live_bytes != live_bytes(ledger) ||
                  now > ledger->info.ticks + (now - process_started().ticks) / AGE_PER_ASK;
    record_unlock();
    if (is_due && ask_driver(ledger).ticks)
        STORE(next_ask_ticks, now + ASKING_SHARE * (ticks_now() - now));
}

static trace_ref ledger_of(const struct allocation_call *call)
{
    int device = call->kind == TRACE_ALLOCATION_PINNED ? TRACE_PINNED_LEDGER : call->device;
    trace_ref ref = known_ledger(device);
    if (ref)
        return ref;
    struct trace_ledger ledger = {0};
    device_describe(device, &ledger.device);
    LOCKED();
    ref = known_ledger(device) ?: append(TRACE_LEDGER, &ledger, sizeof ledger);
    return ref && memo_set(MEMO_LEDGER, &device, sizeof device, ref) ? ref : 0;
}

/* Finding the object takes system calls, so its path is cached. */
static trace_ref library_at(const void *address)
{
    struct launch_key key = key_for(KEY_LIBRARY, (uintptr_t)address, objects_unloaded(), 0);
    const struct cache_entry *entry = cache_find(&key);
    if (likely(entry))
        return entry_value(entry);
    uint32_t epoch = LOAD(shared_state.epoch);
    struct object object;
    bool is_found = object_at(address, &object);
    LOCKED();
    trace_ref path = is_found ? define_text(object.path) : 0;
    cache_add_value(&key, path, epoch, true);
    return path;
}

/* Once there are too many holders, a new site must prove frequent, and else goes without one. */
static trace_ref holder_of(struct trace_holder holder)
{
    size_t key_size = offsetof(struct trace_holder, growth_steps);
    trace_ref ref = memo_get(MEMO_HOLDER, &holder, key_size);
    if (ref)
        return ref;
    if ((holder.site.ranges || holder.site.stack) &&
        (record_fullness() >= 0.5 ||
         !budget_admits_after(&holders, digest_of(&holder, key_size, 0), 1))) {
        note_gap(TRACE_GAP_FOLDED_HOLDERS);
        holder.site = (struct trace_site){0};
        return holder_of(holder);
    }
    holders.used += !holders.used;
    ref = append(TRACE_HOLDER, &holder, sizeof holder);
    return ref && memo_set(MEMO_HOLDER, &holder, key_size, ref) ? ref : 0;
}

/* Call this before a holder changes. No moment then needs a visit to every holder. */
static void keep_moments(struct trace_holder *holder, const struct trace_ledger *ledger)
{
    for (enum trace_ledger_moment moment = 0; moment < TRACE_LEDGER_MOMENTS; moment++)
        if (holder->at[moment].number != ledger->at[moment].number)
            holder->at[moment] = (struct trace_held){ledger->at[moment].number, holder->live_bytes};
}

static void mark_moment(struct trace_ledger *ledger, enum trace_ledger_moment moment)
{
    ledger->at[moment] =
        (struct trace_ledger_state){ledger->at[moment].number + 1, ticks_now(), live_bytes(ledger)};
}

/* A pause that is long for the growth so far ends it, and the next rise starts a new one. */
static void note_growth(struct trace_holder *holder)
{
    uint64_t now = ticks_now();
    uint64_t pause = now - holder->last_growth_ticks;
    if (holder->growth_steps && pause < ticks_of_ns(GROWTH_STEP_NS))
        return;
    if (!holder->growth_steps || (holder->growth_steps > 4 &&
                                  pause > holder->last_growth_ticks - holder->first_growth_ticks)) {
        holder->first_growth_ticks = now;
        holder->bytes_before_growth = holder->live_bytes;
        holder->growth_steps = 0;
    }
    holder->growth_steps++;
    holder->last_growth_ticks = now;
}

static uint32_t own_tid(void)
{
    return syscall(SYS_gettid);
}

/* Returns true if the driver should be asked about the device now. */
static bool add(struct trace_holder *holder, struct trace_ledger *ledger, uint64_t bytes)
{
    keep_moments(holder, ledger);
    holder->live_bytes += bytes;
    holder->live_count++;
    STORE(ledger->allocated_bytes, ledger->allocated_bytes + bytes);
    if (holder->live_bytes > holder->peak_bytes) {
        holder->peak_bytes = holder->live_bytes;
        note_growth(holder);
    }
    if (live_bytes(ledger) > ledger->at[TRACE_AT_PEAK].live_bytes)
        mark_moment(ledger, TRACE_AT_PEAK);
    if (ledger->failure.tid && !ledger->failure.was_followed)
        ledger->failure.was_followed = ledger->failure.tid == own_tid();
    return ledger->allocated_bytes == bytes;
}

trace_ref ledger_add(const struct allocation_call *call)
{
    struct trace_holder key = {ledger_of(call), library_at(call->caller), call->site,
                               .kind = call->kind};
    record_lock();
    trace_ref ref = key.ledger ? holder_of(key) : 0;
    bool is_first = ref && add(record_body(ref), record_body(key.ledger), call->bytes);
    record_unlock();
    if (!ref)
        note_gap(TRACE_GAP_LOST_ALLOCATIONS);
    if (is_first)
        ask_driver(record_body(key.ledger));
    return ref;
}

void ledger_remove(trace_ref ref, uint64_t bytes)
{
    struct trace_holder *holder = record_body(ref);
    struct trace_ledger *ledger = record_body(holder->ledger);
    keep_moments(holder, ledger);
    holder->live_bytes -= bytes;
    holder->live_count--;
    STORE(ledger->freed_bytes, ledger->freed_bytes + bytes);
}

void ledger_add_failure(const struct allocation_call *call)
{
    trace_ref ref = ledger_of(call);
    if (!ref)
        return;
    struct trace_ledger *ledger = record_body(ref);
    struct trace_memory_info info = ask_driver(ledger);
    trace_ref library = library_at(call->caller);
    LOCKED();
    ledger->info_at_failure = info;
    ledger->failure = (struct trace_failed_allocation){
        call->bytes, call->site, define_text(call->name), library, own_tid(), false};
    mark_moment(ledger, TRACE_AT_FAILURE);
}
