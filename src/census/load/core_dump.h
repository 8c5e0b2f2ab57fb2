/* Reads what faulted from a GPU core dump of the driver. The file is untrusted input. */
#pragma once

#include "trace/format.h"

#include <stdbool.h>

/* All zero for no dump. Its texts are malloc'd, valid UTF-8, and NULL if the dump does not say. */
struct core_dump {
    char *path;
    char *symbol;    /* of the kernel that was launched */
    char *exception; /* for people, such as "illegal address" */
    int error;       /* the CUresult that the program would have got, or 0 */
    struct trace_launch_config config;
    bool has_block, has_thread;
    uint32_t block[3], thread[3];
    char *source_line; /* such as "Indexing.cu:1553" */
};

void core_dump_free(struct core_dump *dump);
