/* Reads the jitted function and the operation of each launch from XLA's NVTX domain. */
#pragma once

#include "record/core/process.h"
#include "record/ranges/ranges.h"

ALWAYS_INLINE bool is_read_xla_domain(const void *domain)
{
    return domain && LOAD(library_domain_handles[XLA_DOMAIN]) == domain &&
           process_setting(SETTING_FRAMEWORKS);
}

/* These are like those of nvtx_nccl.h. */
uint64_t xla_schema_registered(const void *schema, uint64_t id);
void xla_string_registered(const void *handle, const char *text);
void xla_range_pushed(const void *name, const void *payloads, size_t count);
void xla_range_popped(void);
