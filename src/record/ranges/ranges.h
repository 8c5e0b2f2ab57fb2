/* Records the profiled program's own NVTX ranges and marks. */
#pragma once

#include "record/ranges/range_nodes.h"

#define XLA_DOMAIN_NAME "TSL"

void record_nvtx_domain(const void *handle, const char *name);

enum {
    NCCL_DOMAIN = 1,
    XLA_DOMAIN,
    LIBRARY_DOMAINS
};

extern HIDDEN const void *library_domain_handles[LIBRARY_DOMAINS];

/* CUB, Thrust, NCCL and XLA put a range around each of their calls once any tool listens. We ignore
 * those, since launches would be counted under them instead of under the program's ranges. */
ALWAYS_INLINE bool is_library_domain(const void *domain)
{
    for (size_t i = 0; domain && i < LIBRARY_DOMAINS; i++)
        if (LOAD(library_domain_handles[i]) == domain)
            return true;
    return false;
}

ALWAYS_INLINE bool is_nccl_domain(const void *domain)
{
    return domain && LOAD(library_domain_handles[NCCL_DOMAIN]) == domain;
}

void record_range_push(const void *domain, struct range_name name);
void record_range_pop(const void *domain);
/* The range covers what the starting thread does, until any thread ends it. */
void record_range_start(const void *domain, struct range_name name, uint64_t id);
void record_range_end(uint64_t id);
void record_mark(const void *domain, struct range_name name);

void ranges_after_fork(void);
