/* Lists the errors that a kernel causes on the GPU. Every later call in its context returns them.
 */
#pragma once

#include <stddef.h>

/* X(the CUresult and cudaError_t, which are equal; its name; what it means) */
#define FAULTS(X)                                                                       \
    X(214, ECC_UNCORRECTABLE, "an uncorrectable error in the GPU's memory")             \
    X(220, NVLINK_UNCORRECTABLE, "an uncorrectable NVLink error")                       \
    X(226, CONTAINED, "an invalid access to another GPU's memory, or a hardware error") \
    X(700, ILLEGAL_ADDRESS, "an illegal memory access")                                 \
    X(702, LAUNCH_TIMEOUT, "a kernel that ran past the display's time limit")           \
    X(710, ASSERT, "a device-side assert")                                              \
    X(714, HARDWARE_STACK_ERROR, "a stack overflow or a damaged stack")                 \
    X(715, ILLEGAL_INSTRUCTION, "an illegal instruction")                               \
    X(716, MISALIGNED_ADDRESS, "a misaligned address")                                  \
    X(717, INVALID_ADDRESS_SPACE, "an access to the wrong address space")               \
    X(718, INVALID_PC, "a jump to an invalid address")                                  \
    X(719, LAUNCH_FAILED, "a trap or another exception in a kernel")                    \
    X(721, TENSOR_MEMORY_LEAK, "a kernel that did not free its tensor memory")

/* These return NULL for any other code. */
static inline const char *fault_name(int code)
{
    switch (code) {
#define X(number, name, words) \
    case number:               \
        return "CUDA_ERROR_" #name;
        FAULTS(X)
#undef X
    default:
        return NULL;
    }
}

static inline const char *fault_words(int code)
{
    switch (code) {
#define X(number, name, words) \
    case number:               \
        return words;
        FAULTS(X)
#undef X
    default:
        return NULL;
    }
}
