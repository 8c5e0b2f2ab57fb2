/* Finds the layout of a CPython: in a table up to 3.14, and then in its own _Py_DebugOffsets. */
#include "record/stacks/cpython_layout.h"

#include <stddef.h>
#include <string.h>

/* These come from CPython's headers on 64-bit Linux, and hold for all releases of a version. */
/* clang-format off */
static const struct cpython_layout layouts[] = {
/*              object      text               thread            frame                code                              locals */
    {10, false,  8, 16, 32, 16, 32, 2, 48, 72, false, 8, 24, 0, 24, 32, 96,  0,  0, 104, 112, 40, 120,   0,   0,   0, 352},
    {11, false,  8, 16, 32, 16, 32, 2, 48, 72, true,  8, 56, 8, 48, 32, 56,  0,  0, 112, 128, 72, 136,   0, 184,   0,  72},
    {12, false,  8, 16, 32, 16, 32, 2, 40, 56, true,  8, 56, 0,  8,  0, 56, 70,  0, 112, 128, 68, 136,  92, 192,   0,  72},
    {13, false,  8, 16, 32, 16, 32, 2, 40, 56, false, 8, 72, 0,  8,  0, 56, 70,  0, 112, 128, 68, 136,  92, 200,   0,  72},
    {13, true,  24, 32, 48, 32, 48, 2, 56, 72, false, 8, 72, 0,  8,  0, 56, 70,  0, 128, 144, 84, 152, 108, 216,   0,  72},
    {14, false,  8, 16, 32, 16, 32, 2, 40, 56, false, 8, 72, 0,  8,  0, 56, 74,  0, 112, 128, 68, 136,  92, 208,   0,  80},
    {14, true,  24, 32, 48, 32, 48, 8, 56, 72, false, 8, 72, 0,  8,  0, 56, 78, 72, 128, 144, 84, 152, 108, 232, 224,  80},
};
/* clang-format on */

enum {
    WORD = sizeof(uint64_t),
    LARGEST_STRUCT = 1 << 14,
    LONGEST_SECTION = 16,
};

/* _Py_DebugOffsets has a section for each struct: its size, and then offsets in it. Each version
 * adds sections and fields, so no section has a fixed place. But these have kept their first fields
 * and their order since 3.13, and so we find them by how their numbers relate. */
struct thread_section {
    uint64_t size, previous, next, interpreter, frame;
};
struct frame_section {
    uint64_t size, caller, code, position, locals, owner, stack_pointer, copy;
};
struct code_section {
    uint64_t size, file, name, qualified_name, lines, first_line, argument_count, local_names,
        local_kinds, bytecode, copies;
};
struct object_section {
    uint64_t size, type;
};
struct bytes_section {
    uint64_t size, length, data;
};
struct text_section {
    uint64_t size, state, length, ascii_size;
};

struct sections {
    struct thread_section thread;
    struct frame_section frame;
    struct code_section code;
    struct object_section object;
    struct bytes_section bytes;
    struct text_section text;
};

static bool is_thread(const struct sections *all)
{
    const struct thread_section *it = &all->thread;
    return it->next == it->previous + WORD && it->interpreter == it->next + WORD &&
           it->frame > it->interpreter && it->frame < it->size && it->previous < LONGEST_SECTION;
}

static bool is_frame(const struct sections *all)
{
    const struct frame_section *it = &all->frame;
    return it->locals + WORD == it->size && it->caller != it->code && it->caller < it->position &&
           it->code < it->position && it->position < it->locals && it->owner &&
           it->owner < it->locals;
}

static bool is_code(const struct sections *all)
{
    const struct code_section *it = &all->code;
    return it->name == it->file + WORD && it->qualified_name == it->name + WORD &&
           it->local_kinds == it->local_names + WORD && it->lines < it->bytecode &&
           it->first_line < it->bytecode && it->bytecode + WORD == it->size;
}

static bool is_object(const struct sections *all)
{
    return all->object.type && all->object.type + WORD == all->object.size;
}

/* An int looks the same, but has no hash between its length and its data. */
static bool is_bytes(const struct sections *all)
{
    const struct bytes_section *it = &all->bytes;
    return it->length == all->object.size && it->data > it->length + WORD &&
           it->data + WORD == it->size;
}

static bool is_text(const struct sections *all)
{
    const struct text_section *it = &all->text;
    return it->length == all->object.size && it->state > it->length && it->state < it->ascii_size &&
           it->ascii_size + WORD < it->size;
}

static bool find_sections(const uint64_t *words, struct sections *all)
{
    const struct {
        void *section;
        size_t size, sure_size; /* the last fields of some are missing in 3.13 */
        bool (*fits)(const struct sections *);
    } wanted[] = {
        {&all->thread, sizeof all->thread, sizeof all->thread, is_thread},
        {&all->frame, sizeof all->frame, offsetof(struct frame_section, stack_pointer), is_frame},
        {&all->code, sizeof all->code, offsetof(struct code_section, copies), is_code},
        {&all->object, sizeof all->object, sizeof all->object, is_object},
        {&all->bytes, sizeof all->bytes, sizeof all->bytes, is_bytes},
        {&all->text, sizeof all->text, sizeof all->text, is_text},
    };
    size_t at = 0;
    for (size_t i = 0; i < sizeof wanted / sizeof *wanted; at += wanted[i++].sure_size / WORD) {
        for (;; at++) {
            if (at + LONGEST_SECTION > CPYTHON_DEBUG_WORDS)
                return false;
            memcpy(wanted[i].section, words + at, wanted[i].size);
            if (words[at] < LARGEST_STRUCT && wanted[i].fits(all))
                break;
        }
    }
    return true;
}

static bool from_debug_offsets(const uint64_t *words, struct cpython_layout *layout)
{
    struct sections all = {0};
    if (!words || memcmp(words, "xdebugpy", WORD) != 0 || !find_sections(words, &all))
        return false;
    bool free_threaded = words[2];
    *layout = (struct cpython_layout){
        .minor = layout->minor,
        .free_threaded = free_threaded,
        .object_type = all.object.type,
        .bytes_size = all.bytes.length,
        .bytes_data = all.bytes.data,
        .text_length = all.text.length,
        .text_state = all.text.state,
        .text_state_shift = free_threaded ? 8 : 2,
        .ascii_data = all.text.ascii_size,
        .wide_data = all.text.size - WORD, /* the last word of a whole string points to its data */
        .thread_next = all.thread.next,
        .thread_frame = all.thread.frame,
        .frame_caller = all.frame.caller,
        .frame_code = all.frame.code,
        .frame_position = all.frame.position,
        .frame_owner = all.frame.owner,
        .frame_locals = all.frame.locals,
        .frame_copy = free_threaded ? all.frame.copy : 0,
        .code_file = all.code.file,
        .code_name = all.code.qualified_name,
        .code_first_line = all.code.first_line,
        .code_lines = all.code.lines,
        /* This field is not listed, so we use it only where we have seen the header. */
        .code_version =
            layout->minor <= CPYTHON_NEWEST_TESTED ? all.code.local_names - sizeof(uint32_t) : 0,
        .code_bytecode = all.code.bytecode,
        .code_copies = free_threaded ? all.code.copies : 0,
    };
    return true;
}

bool cpython_layout_find(struct cpython_build build, struct cpython_layout *layout)
{
    size_t count = sizeof layouts / sizeof *layouts;
    if (build.minor > layouts[count - 1].minor) {
        layout->minor = build.minor;
        return from_debug_offsets(build.debug_offsets, layout);
    }
    for (size_t i = 0; !build.is_early && i < count; i++) {
        if (layouts[i].minor == build.minor && layouts[i].free_threaded == build.free_threaded) {
            *layout = layouts[i];
            return true;
        }
    }
    return false;
}
