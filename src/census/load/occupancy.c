/* Computes theoretical occupancy by the rules with which a GPU hands out warps, registers and
 * shared memory. The unit tests compare it with the toolkit's cuda_occupancy.h. */
#include "census/load/occupancy.h"

#include <stdbool.h>
#include <sys/param.h>

/* The driver does not report these. They hold for every compute capability in this range. */
enum {
    OLDEST_MAJOR = 5,
    NEWEST_MAJOR = 12,
    WARP_THREADS = 32,
    REGISTER_UNIT = 256, /* a warp gets a multiple of this many registers */
};

/* An SM has several partitions, and all the registers of a warp are in one of them. */
static uint64_t blocks_by_registers(const struct trace_sm_limits *sm, uint64_t thread_registers,
                                    uint64_t block_warps)
{
    if (!thread_registers)
        return UINT64_MAX;
    uint64_t partitions = sm->major == 6 && sm->minor == 0 ? 2 : 4;
    uint64_t warp_registers = roundup(thread_registers * WARP_THREADS, REGISTER_UNIT);
    return sm->registers / partitions / warp_registers * partitions / block_warps;
}

/* Since Volta, a kernel may give some shared memory to the L1 cache. The SM then takes the smallest
 * size that it supports, that meets the kernel's preference and that holds one block. */
static uint64_t sm_shared_bytes(const struct trace_sm_limits *sm, int32_t carveout,
                                uint64_t block_bytes)
{
    static const uint64_t sizes_kib[] = {8, 16, 32, 64, 100, 132, 164, 196};
    if (sm->major < 7 || carveout < 0)
        return sm->shared_bytes;
    bool is_turing = sm->major == 7 && sm->minor == 5;
    uint64_t wanted = MAX((uint64_t)sm->shared_bytes * carveout / 100, block_bytes);
    if (is_turing)
        wanted = MAX(wanted, 32 << 10);
    for (size_t i = 0; i < sizeof sizes_kib / sizeof *sizes_kib; i++)
        if (sizes_kib[i] << 10 >= wanted)
            return MIN(sizes_kib[i] << 10, sm->shared_bytes);
    return sm->shared_bytes;
}

static uint64_t blocks_by_shared_memory(const struct trace_sm_limits *sm,
                                        const struct trace_resources *kernel,
                                        uint64_t dynamic_bytes)
{
    uint64_t unit = sm->major < 8 ? 256 : 128;
    uint64_t used = dynamic_bytes + kernel->static_shared_bytes + sm->reserved_shared_bytes;
    uint64_t block_bytes = roundup(used, unit);
    return block_bytes ? sm_shared_bytes(sm, kernel->carveout, block_bytes) / block_bytes
                       : UINT64_MAX;
}

struct occupancy occupancy_of(const struct trace_sm_limits *sm,
                              const struct trace_resources *kernel, uint64_t block_threads,
                              uint32_t dynamic_shared_bytes)
{
    if (!sm || !kernel || sm->major < OLDEST_MAJOR || sm->major > NEWEST_MAJOR || !block_threads ||
        block_threads > sm->threads)
        return (struct occupancy){0};

    uint64_t sm_warps = sm->threads / WARP_THREADS;
    uint64_t block_warps = howmany(block_threads, WARP_THREADS);
    const uint64_t blocks_by[] = {
        [OCCUPANCY_BLOCK_SIZE] = sm_warps / block_warps,
        [OCCUPANCY_BLOCKS_PER_SM] = sm->blocks,
        [OCCUPANCY_REGISTERS] = blocks_by_registers(sm, kernel->registers, block_warps),
        [OCCUPANCY_SHARED_MEMORY] = blocks_by_shared_memory(sm, kernel, dynamic_shared_bytes),
    };
    enum occupancy_limit limit = OCCUPANCY_BLOCK_SIZE;
    for (size_t other = limit + 1; other < sizeof blocks_by / sizeof *blocks_by; other++)
        if (blocks_by[other] < blocks_by[limit])
            limit = other;

    uint64_t warps = blocks_by[limit] * block_warps;
    if (!warps)
        return (struct occupancy){0};
    return (struct occupancy){.blocks = blocks_by[limit],
                              .fraction = (double)warps / (double)sm_warps,
                              .limit = warps == sm_warps ? OCCUPANCY_NO_LIMIT : limit};
}

const char *occupancy_limit_name(enum occupancy_limit limit)
{
    static const char *const names[] = {
        [OCCUPANCY_BLOCK_SIZE] = "block size",
        [OCCUPANCY_BLOCKS_PER_SM] = "blocks per SM",
        [OCCUPANCY_REGISTERS] = "registers",
        [OCCUPANCY_SHARED_MEMORY] = "shared memory",
    };
    return names[limit];
}
