/* Tests our occupancy arithmetic against the toolkit's calculator, cuda_occupancy.h. */
#include "census/load/occupancy.h"

#include "../core/seeded.h"

#include <criterion/criterion.h>
#include <cuda_occupancy.h>

#define KIB 1024

static const struct trace_sm_limits hopper = {9, 0, 2048, 32, 65536, 228 * KIB, KIB};

static const struct trace_sm_limits gpus[] = {
    {5, 0, 2048, 32, 65536, 64 * KIB, 0},     {5, 2, 2048, 32, 65536, 96 * KIB, 0},
    {6, 0, 2048, 32, 65536, 64 * KIB, 0},     {6, 1, 2048, 32, 65536, 96 * KIB, 0},
    {7, 0, 2048, 32, 65536, 96 * KIB, 0},     {7, 5, 1024, 16, 65536, 64 * KIB, 0},
    {8, 0, 2048, 32, 65536, 164 * KIB, KIB},  {8, 6, 1536, 16, 65536, 100 * KIB, KIB},
    {8, 7, 1536, 16, 65536, 164 * KIB, KIB},  {8, 9, 1536, 24, 65536, 100 * KIB, KIB},
    {9, 0, 2048, 32, 65536, 228 * KIB, KIB},  {10, 0, 2048, 32, 65536, 228 * KIB, KIB},
    {11, 0, 1536, 24, 65536, 228 * KIB, KIB}, {12, 0, 1536, 24, 65536, 100 * KIB, KIB},
};

/* Gives no blocks if the launch would fail, or if this toolkit is older than the GPU. */
static cudaOccResult toolkit_occupancy(const struct trace_sm_limits *sm,
                                       const struct trace_resources *kernel, int threads,
                                       size_t dynamic_bytes)
{
    cudaOccDeviceProp device = {
        .computeMajor = (int)sm->major,
        .computeMinor = (int)sm->minor,
        .maxThreadsPerBlock = 1024,
        .maxThreadsPerMultiprocessor = (int)sm->threads,
        .regsPerBlock = (int)sm->registers,
        .regsPerMultiprocessor = (int)sm->registers,
        .warpSize = 32,
        .sharedMemPerBlock = 48 * KIB,
        .sharedMemPerMultiprocessor = sm->shared_bytes,
        .numSms = 1,
        .sharedMemPerBlockOptin = sm->shared_bytes - sm->reserved_shared_bytes,
        .reservedSharedMemPerBlock = sm->reserved_shared_bytes,
    };
    cudaOccFuncAttributes function = {
        .maxThreadsPerBlock = 1024,
        .numRegs = (int)kernel->registers,
        .sharedSizeBytes = kernel->static_shared_bytes,
        .shmemLimitConfig = FUNC_SHMEM_LIMIT_OPTIN,
        .maxDynamicSharedSizeBytes = dynamic_bytes,
        .numBlockBarriers = 1,
    };
    cudaOccDeviceState state = {.carveoutConfig = kernel->carveout};
    cudaOccResult result;
    cudaOccError error = cudaOccMaxActiveBlocksPerMultiprocessor(&result, &device, &function,
                                                                 &state, threads, dynamic_bytes);
    return error == CUDA_OCC_SUCCESS ? result : (cudaOccResult){0};
}

static enum occupancy_limit first_limit(unsigned factors)
{
    return factors & OCC_LIMIT_WARPS       ? OCCUPANCY_BLOCK_SIZE
           : factors & OCC_LIMIT_BLOCKS    ? OCCUPANCY_BLOCKS_PER_SM
           : factors & OCC_LIMIT_REGISTERS ? OCCUPANCY_REGISTERS
                                           : OCCUPANCY_SHARED_MEMORY;
}

/* Small values are as likely as large ones, so that each limit is often the lowest. */
static uint32_t pick_size(uint64_t *state, size_t limit)
{
    return pick_below(state, (limit >> pick_below(state, 8)) + 1);
}

Test(occupancy, equals_the_toolkits_on_every_architecture)
{
    uint64_t state = 1;
    size_t cases_of[OCCUPANCY_SHARED_MEMORY + 1] = {0};
    for (size_t i = 0; i < 1000000; i++) {
        const struct trace_sm_limits *sm = &gpus[pick_below(&state, sizeof gpus / sizeof *gpus)];
        struct trace_resources kernel = {.carveout = TRACE_NO_CARVEOUT};
        kernel.registers = pick_size(&state, 255);
        if (pick_below(&state, 2))
            kernel.static_shared_bytes = pick_size(&state, 48 * KIB);
        if (pick_below(&state, 2))
            kernel.carveout = (int32_t)pick_below(&state, 101);
        uint32_t dynamic = pick_below(&state, 2) ? pick_size(&state, sm->shared_bytes) : 0;
        int threads = 1 + (int)pick_size(&state, 1023);

        cudaOccResult truth = toolkit_occupancy(sm, &kernel, threads, dynamic);
        uint32_t blocks = truth.activeBlocksPerMultiprocessor;
        if (!blocks)
            continue;
        uint32_t resident_threads = blocks * ((threads + 31) / 32 * 32);
        enum occupancy_limit limit = resident_threads == sm->threads
                                         ? OCCUPANCY_NO_LIMIT
                                         : first_limit(truth.limitingFactors);
        struct occupancy ours = occupancy_of(sm, &kernel, threads, dynamic);
        if (ours.blocks != blocks || ours.limit != limit ||
            ours.fraction != (double)resident_threads / sm->threads)
            cr_assert_fail("case %zu, sm_%u%u: %u blocks and limit %d, not %u and %d", i, sm->major,
                           sm->minor, ours.blocks, ours.limit, blocks, limit);
        cases_of[limit]++;
    }
    for (size_t limit = 0; limit < sizeof cases_of / sizeof *cases_of; limit++)
        cr_assert_gt(cases_of[limit], 10000, "limit %zu has too few cases", limit);
}

static const char *limit_on_hopper(uint32_t registers, uint64_t threads, uint32_t dynamic_bytes)
{
    struct trace_resources kernel = {.registers = registers, .carveout = TRACE_NO_CARVEOUT};
    return occupancy_limit_name(occupancy_of(&hopper, &kernel, threads, dynamic_bytes).limit);
}

Test(occupancy, names_its_limit)
{
    cr_assert_null(limit_on_hopper(32, 256, 0));
    cr_assert_str_eq(limit_on_hopper(33, 256, 0), "registers");
    cr_assert_str_eq(limit_on_hopper(32, 256, 48 * KIB), "shared memory");
    cr_assert_str_eq(limit_on_hopper(32, 768, 0), "block size");
    cr_assert_str_eq(limit_on_hopper(32, 32, 0), "blocks per SM");
}

Test(occupancy, is_unknown_without_the_facts)
{
    struct trace_resources kernel = {.registers = 128, .carveout = TRACE_NO_CARVEOUT};
    struct trace_sm_limits future = hopper;
    future.major = 99;
    cr_assert_eq(occupancy_of(&hopper, &kernel, 256, 0).blocks, 2);
    cr_assert_eq(occupancy_of(NULL, &kernel, 256, 0).blocks, 0);
    cr_assert_eq(occupancy_of(&hopper, NULL, 256, 0).blocks, 0);
    cr_assert_eq(occupancy_of(&future, &kernel, 256, 0).blocks, 0);
    cr_assert_eq(occupancy_of(&hopper, &kernel, 0, 0).blocks, 0);
    cr_assert_eq(occupancy_of(&hopper, &kernel, 1024, 0).blocks, 0);
    cr_assert_eq(occupancy_of(&hopper, &kernel, 256, 228 * KIB).blocks, 0);
}

Test(occupancy, stays_a_fraction_with_the_values_of_a_damaged_trace)
{
    static const uint32_t values[] = {0, 1, 31, 32, 2048, 65536, 1U << 27, INT32_MAX, UINT32_MAX};
    uint64_t state = 1;
    for (size_t i = 0; i < 200000; i++) {
        uint32_t v[11];
        for (size_t j = 0; j < sizeof v / sizeof *v; j++)
            v[j] = values[pick_below(&state, sizeof values / sizeof *values)];
        struct trace_sm_limits sm = {9, 0, v[0], v[1], v[2], v[3], v[4]};
        struct trace_resources kernel = {
            .registers = v[5], .static_shared_bytes = v[6], .carveout = (int32_t)v[7]};
        struct occupancy ours = occupancy_of(&sm, &kernel, (uint64_t)v[8] * v[9], v[10]);
        if (ours.blocks ? !(ours.fraction > 0 && ours.fraction <= 1) : ours.fraction || ours.limit)
            cr_assert_fail("case %zu: %u blocks fill %f", i, ours.blocks, ours.fraction);
    }
}
