/* Reads CPython's frames without the GIL. Nothing here changes the interpreter's state. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    PYTHON_BLOCK = 1024,
    PYTHON_DEEPEST = 256
};

/* A thread's own frames do not change while it is in our hook. Another thread's may be freed at any
 * time, so those are read through the kernel, which reports a bad address instead of faulting. */
struct python_reader {
    bool through_kernel, met_bad_address;
    uintptr_t block_address;
    char block[PYTHON_BLOCK];
};

struct python_frame {
    uintptr_t address, caller, code;
    uintptr_t position; /* the instruction that is running */
};

struct python_location {
    char *file, *function; /* malloc'd UTF-8 */
    int line;
};

/* Finds the interpreter, if it is not found yet. Call it where the dynamic linker may be used. */
void cpython_bind(void *(*look_up)(const char *symbol));

/* This is false when no interpreter is running. If we do not know its version, it notes a gap. */
bool cpython_is_readable(void);

/* Gives 0 until the layout is proven to fit, since the thread's own frames are read directly. */
uintptr_t cpython_own_thread(void);
/* Pass 0 for the first thread. It gives 0 after the last. */
uintptr_t cpython_next_thread(struct python_reader *reader, uintptr_t thread);

/* These give the innermost frame, and then each one's caller. */
bool cpython_first_frame(struct python_reader *reader, uintptr_t thread,
                         struct python_frame *frame);
bool cpython_next_frame(struct python_reader *reader, struct python_frame *frame);

/* These are for the calling thread's own frames. The first gives 0 if there is no such argument. */
uintptr_t cpython_first_argument(const struct python_frame *frame);
uintptr_t cpython_type_of(uintptr_t object);
/* Copies as much of the type's name as fits. */
void cpython_type_name(uintptr_t type, char *name, size_t size);

/* Gives a digest of all that the frame's location depends on. No address is part of it. */
uint64_t cpython_frame_content(struct python_reader *reader, const struct python_frame *frame);
/* The same, but faster where code has a serial number, and then it differs for each code object. */
uint64_t cpython_frame_identity(struct python_reader *reader, const struct python_frame *frame);
bool cpython_locate(struct python_reader *reader, const struct python_frame *frame,
                    struct python_location *location);
void python_location_free(struct python_location *location);
