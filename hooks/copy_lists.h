/* Declares the memcpy descriptions of CUDA 12.8 and 13.5, which older headers lack.
 * tests/standin/latest/abi_check.c compares them with the real ones. */
#pragma once

#include <cuda.h>

enum {
    OPERAND_IS_POINTER = 1 /* in both kinds of operand */
};

/* CUDA_MEMCPY3D_BATCH_OP */
struct box_copy {
    struct box_operand {
        uint32_t type;
        union {
            CUdeviceptr pointer;
            CUarray array;
        };
        uint64_t unused[3];
    } from, to;
    size_t width, height, depth; /* in the elements of an array, or else in bytes */
    uint32_t unused[2];
};

/* CUDA_FABRIC_COPY_BATCH_OP. An operand that is no pointer is memory on another node or device. */
struct fabric_copy {
    struct fabric_operand {
        uint32_t type;
        CUdeviceptr pointer;
        uint64_t unused;
    } from, to;
    size_t size;
    uint32_t unused;
};
