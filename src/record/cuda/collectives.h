/* Records NCCL's communicators and collectives. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* What one NCCL call says about a communicator. */
struct nccl_call {
    uint64_t id; /* 0 if it is unknown */
    uint64_t bytes;
    int32_t rank, size, device, device_count; /* -1 if unknown */
};

/* Call these without the lock. */
void record_communicator_created(const struct nccl_call *call);
void record_communicator_ended(const struct nccl_call *call);
/* Every rank must issue a collective. Other transfers, such as ncclSend, are only in the totals. */
void record_transfer(const char *name, const struct nccl_call *call, bool is_collective);

void collectives_after_fork(void);
