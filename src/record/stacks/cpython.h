/* Reads CPython's frames without the GIL. It never writes to the interpreter, and calls only
 * functions that do not either. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PYTHON_BLOCK = 1024,
    PYTHON_DEEPEST = 256
};

/* A thread's own frames hold still while it is in our hook. Another thread's may be freed at any
 * time, so those are read through the kernel, which reports a bad address instead of faulting. */
struct python_reader {
    bool through_kernel, met_bad_address;
    uintptr_t block_address;
    char block[PYTHON_BLOCK];
};

struct python_frame {
    uintptr_t address, caller, code;
    uintptr_t position; /* of the running instruction */
};

struct python_place {
    char *file, *function; /* malloc'd UTF-8 */
    int line;
};

/* Finds the interpreter, if it is not found yet. Call it where the dynamic linker may be used. */
void cpython_bind(void *(*look_up)(const char *symbol));

/* False with no interpreter running, or with one that we do not know. */
bool cpython_is_readable(void);
/* Until then, even the thread's own frames must not be read directly. */
bool cpython_is_proven(void);
bool cpython_is_unknown(void);

uintptr_t cpython_own_thread(void);
/* Starts from 0 and ends with 0. */
uintptr_t cpython_next_thread(struct python_reader *reader, uintptr_t thread);

/* The innermost frame, and then each one's caller. */
bool cpython_first_frame(struct python_reader *reader, uintptr_t thread,
                         struct python_frame *frame);
bool cpython_next_frame(struct python_reader *reader, struct python_frame *frame);

/* Tells a code object from an earlier one at the same address. Only for the thread's own frames. */
uint64_t cpython_code_identity(uintptr_t code);
bool cpython_place(struct python_reader *reader, const struct python_frame *frame,
                   struct python_place *place);
void python_place_free(struct python_place *place);
