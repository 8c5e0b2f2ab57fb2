/* cuGetProcAddress: a function by its base name, a CUDA version and the default-stream flag. */
#include "driver.h"

/* Declared under names of our own, since older headers lack some of them. */
#define ENTRY(symbol, since) \
    extern void address_of_##symbol(void) __asm__(#symbol) __attribute__((visibility("default")));
#define STREAM_ENTRY(symbol, since) ENTRY(symbol, since) ENTRY(symbol##_ptsz, since)
#define BLOCKING_ENTRY(symbol, since) ENTRY(symbol, since) ENTRY(symbol##_ptds, since)
#include "entry_points.def"
#undef ENTRY
#undef STREAM_ENTRY
#undef BLOCKING_ENTRY

enum {
    PER_THREAD_SINCE = 7000
};

static const struct entry {
    const char *symbol;
    int since;
    void (*legacy)(void);
    void (*per_thread)(void);
} entries[] = {
#define ENTRY(symbol, since) {#symbol, since, address_of_##symbol, NULL},
#define STREAM_ENTRY(symbol, since) \
    {#symbol, since, address_of_##symbol, address_of_##symbol##_ptsz},
#define BLOCKING_ENTRY(symbol, since) \
    {#symbol, since, address_of_##symbol, address_of_##symbol##_ptds},
#include "entry_points.def"
};

static bool has_base_name(const struct entry *entry, const char *name)
{
    size_t length = strcspn(entry->symbol, "_");
    return strlen(name) == length && memcmp(entry->symbol, name, length) == 0;
}

API cuGetProcAddress_v2(const char *name, void **function, int version, cuuint64_t flags,
                        CUdriverProcAddressQueryResult *status)
{
    REQUIRE(name && function && version <= DRIVER_VERSION, CUDA_ERROR_INVALID_VALUE);
    REQUIRE(flags <= CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM, CUDA_ERROR_INVALID_VALUE);
    CUdriverProcAddressQueryResult found = CU_GET_PROC_ADDRESS_SYMBOL_NOT_FOUND;
    *function = NULL;
    for (const struct entry *entry = entries; entry < entries + sizeof entries / sizeof *entries;
         entry++) {
        if (!has_base_name(entry, name))
            continue;
        bool ptsz = entry->per_thread && flags == CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM;
        if (version >= entry->since && (!ptsz || version >= PER_THREAD_SINCE))
            *function = (void *)(ptsz ? entry->per_thread : entry->legacy);
        found =
            *function ? CU_GET_PROC_ADDRESS_SUCCESS : CU_GET_PROC_ADDRESS_VERSION_NOT_SUFFICIENT;
    }
    if (status)
        *status = found;
    return CUDA_SUCCESS;
}

API cuGetProcAddress(const char *name, void **function, int version, cuuint64_t flags)
{
    TRY(cuGetProcAddress_v2(name, function, version, flags, NULL));
    return *function ? CUDA_SUCCESS : CUDA_ERROR_NOT_FOUND;
}
