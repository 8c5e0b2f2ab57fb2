/* What the traces say about the memory that each process holds, and who allocated it. */
#pragma once

#include "census/load/last_state_model.h"

/* X(id, the word of --by) */
#define MEMORY_KEYS(X)    \
    X(LINE, "line")       \
    X(LIBRARY, "library") \
    X(RANGE, "range") X(DEVICE, "device") X(PROCESS, "process") X(RANK, "rank") X(KIND, "kind")

enum memory_key {
#define X(id, word) MEMORY_BY_##id,
    MEMORY_KEYS(X)
#undef X
    MEMORY_KEY_COUNT
};

struct held {
    uint64_t live_bytes, live_count, peak_bytes;
    uint64_t at_peak_bytes, at_failure_bytes; /* at those moments of its ledger */
};

/* The memory of one kind that one library allocated at one site. */
struct holder {
    const char *keys[MEMORY_KEY_COUNT];
    bool has_line;
    struct held held;
    /* Its last time of steady growth, if it had one. */
    uint64_t grown_bytes, growth_from_ns, growth_to_ns;
};

/* One answer of cuMemGetInfo. `at_ns` is 0 for none. */
struct memory_info {
    uint64_t at_ns, used_bytes, total_bytes;
    uint64_t live_bytes; /* of the ledger, at that time */
};

struct failed_allocation {
    struct thread_call call; /* its name is NULL if none has failed */
    const char *library;
    uint64_t count, bytes; /* the second is 0 where the driver itself lacked room */
    uint64_t live_bytes;   /* of the ledger, at that time */
    struct memory_info info;
    bool is_recovered; /* its thread went on to allocate or launch */
};

/* The memory that one process holds on one device, or its pinned memory. */
struct ledger {
    const char *device; /* its UUID, or else its number */
    int32_t number;     /* in its process, or TRACE_PINNED_LEDGER */
    uint64_t live_bytes, peak_bytes;
    uint64_t final_bytes; /* `live_bytes`, whatever --last says */
    struct memory_info info;
    struct failed_allocation failure; /* the last one */
    VECTOR(struct holder) holders;    /* without `keep_holders`, only those that explain trouble */
};

static inline bool ledger_is_pinned(const struct ledger *ledger)
{
    return ledger->number == TRACE_PINNED_LEDGER;
}

/* All ledgers of one GPU. The driver's figures are COUNT_UNKNOWN if it was never asked. */
struct device_memory {
    const char *device;
    uint64_t live_bytes, peak_bytes;
    uint64_t other_bytes, total_bytes; /* the first is in use, and in none of these ledgers */
    uint64_t asked_ns;
};

/* The sums over all ledgers. Each is COUNT_UNKNOWN if it was not measured. */
struct memory_totals {
    uint64_t live_bytes, peak_bytes, pinned_live_bytes, pinned_peak_bytes, other_bytes;
};

#define MEMORY_UNKNOWN \
    ((struct memory_totals){UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX})
