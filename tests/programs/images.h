/* GPU code that is compiled into a test program. */
#pragma once

#include <stdint.h>

#define PTX(entries) ".version 7.0\n.target sm_75\n.address_size 64\n" entries
#define ENTRY(name) ".visible .entry " name "() { ret; }\n"
/* The stand-in driver gives this kernel these resources. Each argument is a string. */
#define ENTRY_USING(name, registers, local_bytes, static_shared_bytes)                  \
    ".visible .entry " name "() .maxnreg " registers " { .local .b8 stack[" local_bytes \
    "]; .shared .b8 tile[" static_shared_bytes "]; ret; }\n"

enum {
    FATBIN_TEXT_BYTES = 1024
};

/* An uncompressed fat binary whose one member is PTX. */
struct fatbin {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t size;
    struct {
        uint16_t kind, version;
        uint32_t header_size;
        uint64_t size;
        char rest[48];
    } member;
    char text[FATBIN_TEXT_BYTES];
};

/* What nvcc hands to the runtime, and the runtime to the driver. */
struct fatbin_wrapper {
    uint32_t magic, version;
    const struct fatbin *fatbin;
    const void *unused;
};

/* clang-format off */
#define FATBIN(entries) \
    {0xba55ed50, 1, 16, 64 + FATBIN_TEXT_BYTES, {1, 0x101, 64, FATBIN_TEXT_BYTES, {0}}, PTX(entries)}
#define FATBIN_WRAPPER(fatbin) {0x466243b1, 1, &(fatbin), NULL}
/* clang-format on */
