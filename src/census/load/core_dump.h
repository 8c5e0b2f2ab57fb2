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
    bool is_any_lane; /* the fault may be that of another thread in the warp of `thread` */
    uint32_t block[3], thread[3];
    char *source_line;  /* such as "Indexing.cu:1553" */
    char *inlined_from; /* the outermost call, if that line is in an inlined function */
    char *function;    /* the symbol of the device function that faulted, if it is not the kernel */
    bool is_line_late; /* the line is where the thread had got to, which may be past the fault */
};

/* Returns NULL, or what is wrong with the file as a clause such as "it is damaged". `dump` stays
 * all zero unless a fault was found, which is also possible in a damaged file. */
const char *core_dump_read(struct core_dump *dump, const char *path);
void core_dump_free(struct core_dump *dump);
