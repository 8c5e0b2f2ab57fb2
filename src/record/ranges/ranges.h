/* The program's own NVTX ranges and marks. Handles and ids are whatever the program was given. */
#pragma once

#include "record/core/state.h"

#include <stddef.h>

#define XLA_DOMAIN "TSL"

/* One of the two is set, or neither for an event with no name. */
struct range_name {
    const char *text;
    const void *registered;
};

/* The text of a registered string, and the name of a domain. */
void record_nvtx_handle(const void *handle, const char *text);
void record_nvtx_domain(const void *handle, const char *name);

enum {
    LIBRARY_DOMAINS = 3
};

extern HIDDEN const void *library_domain_handles[LIBRARY_DOMAINS];

/* CUB, Thrust, NCCL and XLA mark each of their calls once there is any consumer. These are not the
 * program's ranges, and would take its launches. */
ALWAYS_INLINE bool domain_is_librarys(const void *domain)
{
    for (size_t i = 0; domain && i < LIBRARY_DOMAINS; i++)
        if (LOAD(library_domain_handles[i]) == domain)
            return true;
    return false;
}

void record_range_push(const void *domain, struct range_name name);
void record_range_pop(const void *domain);
/* The range holds what the starting thread does until any thread ends it. */
void record_range_start(const void *domain, struct range_name name, uint64_t id);
void record_range_end(uint64_t id);
void record_mark(const void *domain, struct range_name name);

/* These need the lock. */
void ranges_end_thread(void);
void ranges_forget(void);
