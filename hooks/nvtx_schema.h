/* Declares the payloads of NVTX ranges, and the schemas that describe them. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* These follow nvToolsExtPayload.h, which CUDA 12.4 does not have. */
struct payload {
    uint64_t schema;
    size_t size;
    const char *bytes;
};

struct schema_entry {
    uint64_t flags, type;
    const char *name, *description;
    uint64_t detail, offset;
    const void *semantics, *reserved;
};

struct schema_attributes {
    uint64_t mask;
    const char *name;
    uint64_t type, flags;
    const struct schema_entry *entries;
    size_t entry_count, size, alignment;
    uint64_t id;
};

enum {
    HAS_ENTRIES = 1 << 4,
    HAS_ENTRY_COUNT = 1 << 5,
    HAS_ID = 1 << 8,
    STATIC_SCHEMA = 1,
};

static inline bool schema_is_readable(const struct schema_attributes *attributes)
{
    return attributes && !(~attributes->mask & (HAS_ENTRIES | HAS_ENTRY_COUNT)) &&
           attributes->type == STATIC_SCHEMA && attributes->entries;
}
