/* Gives the offsets, in bytes, of the CPython fields that we read. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* A field that we do not use in a version is 0. */
struct cpython_layout {
    uint16_t minor;
    bool free_threaded;
    uint16_t object_type, bytes_size, bytes_data;
    uint16_t text_length, text_state, text_state_shift, ascii_data, wide_data;
    /* Before 3.13 and after 3.10, the thread points to a _PyCFrame, which points to the frame. */
    bool has_c_frame;
    uint16_t thread_next, thread_frame, c_frame_frame;
    uint16_t frame_caller, frame_code, frame_position, frame_owner, frame_copy;
    uint16_t code_file, code_name, code_first_line, code_lines, code_version, code_bytecode,
        code_copies;
    uint16_t frame_locals;
};

/* _PyRuntime starts with _Py_DebugOffsets, and is far longer than this. */
#define CPYTHON_DEBUG_WORDS 512

enum {
    CPYTHON_OLDEST = 10,
    CPYTHON_NEWEST_TESTED = 15,
    CPYTHON_FIRST_SHIM_OWNER = 3, /* frames owned by the interpreter or the C stack run no code */
    CPYTHON_COPIES_ENTRIES = 8,
    CPYTHON_TYPE_NAME = 16, /* a type's name comes this far after its own type */
    /* In the state of a string, once shifted. */
    CPYTHON_TEXT_WIDTH_MASK = 7,
    CPYTHON_TEXT_COMPACT = 8,
    CPYTHON_TEXT_ASCII = 16,
};

struct cpython_build {
    long minor;
    bool free_threaded;
    bool is_early;                 /* an alpha or a beta */
    const uint64_t *debug_offsets; /* the first CPYTHON_DEBUG_WORDS of _PyRuntime, or NULL */
};

bool cpython_layout_find(struct cpython_build build, struct cpython_layout *layout);
