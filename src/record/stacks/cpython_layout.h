/* Lists the offsets of the CPython fields that we read, in bytes, from its headers on 64-bit Linux.
 * They hold for all releases of one minor version. A field that we do not use there is 0. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct cpython_layout {
    uint8_t minor;
    bool free_threaded;
    uint8_t object_type, bytes_size, bytes_data;
    uint8_t text_length, text_state, text_state_shift, ascii_data, wide_data;
    /* Before 3.13 and after 3.10, the thread points to a _PyCFrame, which points to the frame. */
    bool has_c_frame;
    uint8_t thread_frame, c_frame_frame;
    uint8_t frame_caller, frame_code, frame_position, frame_owner, frame_copy;
    uint8_t code_file, code_name, code_first_line, code_lines, code_version, code_bytecode,
        code_copies, code_flags;
};

enum {
    CPYTHON_THREAD_NEXT = 8,
    CPYTHON_FIRST_SHIM_OWNER = 3, /* frames owned by the interpreter or the C stack run no code */
    CPYTHON_COPIES_ENTRIES = 8,
    CPYTHON_IS_FUNCTION = 1, /* CO_OPTIMIZED, among the flags of code */
    /* In the state of a string, once shifted. */
    CPYTHON_TEXT_WIDTH_MASK = 7,
    CPYTHON_TEXT_COMPACT = 8,
    CPYTHON_TEXT_ASCII = 16,
};

/* clang-format off */
static const struct cpython_layout cpython_layouts[] = {
/*              object      text               thread         frame                code */
    {10, false,  8, 16, 32, 16, 32, 2, 48, 72, false, 24, 0, 24, 32, 96,  0,  0, 104, 112, 40, 120,   0,   0,   0, 36},
    {11, false,  8, 16, 32, 16, 32, 2, 48, 72, true,  56, 8, 48, 32, 56,  0,  0, 112, 128, 72, 136,   0, 184,   0, 48},
    {12, false,  8, 16, 32, 16, 32, 2, 40, 56, true,  56, 0,  8,  0, 56, 70,  0, 112, 128, 68, 136,  92, 192,   0,  0},
    {13, false,  8, 16, 32, 16, 32, 2, 40, 56, false, 72, 0,  8,  0, 56, 70,  0, 112, 128, 68, 136,  92, 200,   0,  0},
    {13, true,  24, 32, 48, 32, 48, 2, 56, 72, false, 72, 0,  8,  0, 56, 70,  0, 128, 144, 84, 152, 108, 216,   0,  0},
    {14, false,  8, 16, 32, 16, 32, 2, 40, 56, false, 72, 0,  8,  0, 56, 74,  0, 112, 128, 68, 136,  92, 208,   0,  0},
    {14, true,  24, 32, 48, 32, 48, 8, 56, 72, false, 72, 0,  8,  0, 56, 78, 72, 128, 144, 84, 152, 108, 232, 224,  0},
};
/* clang-format on */
