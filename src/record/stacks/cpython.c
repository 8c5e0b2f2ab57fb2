/* Finds the CPython interpreter, and reads its threads, frames, strings and line numbers. */
#include "record/stacks/cpython.h"

#include "base/compiler.h"
#include "base/index.h"
#include "base/utf8.h"
#include "linker/memory.h"
#include "record/core/define.h"
#include "record/stacks/cpython_layout.h"
#include "record/stacks/line_table.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    TEXT_MAX = 4096,
    LINE_TABLE_HEAD = 64,
    LINE_TABLE_PER_BYTE = 4, /* of bytecode; real tables have about 1 */
    LINE_TABLE_MAX = 64 << 20
};

static struct {
    int (*is_initialized)(void);
    uintptr_t (*own_thread)(void);
    uintptr_t (*main_interpreter)(void);
    uintptr_t (*first_thread)(uintptr_t interpreter);
    uintptr_t code_type;
} api;

static struct cpython_layout layout;
static enum status {
    NOT_FOUND,
    BINDING,
    UNKNOWN,
    UNPROVEN,
    PROVEN
} status;

/* `version` is a text such as "3.13.0 experimental free-threading build (main, ...". */
static bool find_layout(const char *version, const void *runtime)
{
    char *end;
    if (strncmp(version, "3.", 2) != 0)
        return false;
    struct cpython_build build = {.minor = strtol(version + 2, &end, 10),
                                  .free_threaded = strstr(version, "free-threading"),
                                  .debug_offsets = runtime};
    end += strspn(end, ".0123456789");
    build.is_early = *end == 'a' || *end == 'b';
    return cpython_layout_find(build, &layout);
}

void cpython_bind(void *(*look_up)(const char *symbol))
{
    const char *(*version)(void) = LOAD(status) == NOT_FOUND ? look_up("Py_GetVersion") : NULL;
    if (!version || !STORE_IF(status, NOT_FOUND, BINDING))
        return;
    api.is_initialized = look_up("Py_IsInitialized");
    api.own_thread = look_up("PyGILState_GetThisThreadState");
    api.main_interpreter = look_up("PyInterpreterState_Main");
    api.first_thread = look_up("PyInterpreterState_ThreadHead");
    api.code_type = (uintptr_t)look_up("PyCode_Type");
    /* Up to 3.12, a build that traces references has a longer head on every object. */
    bool known = find_layout(version(), look_up("_PyRuntime")) && api.is_initialized &&
                 api.own_thread && api.main_interpreter && api.first_thread && api.code_type &&
                 (layout.minor > 12 || !look_up("_Py_ForgetReference"));
    STORE_RELEASE(status, known ? UNPROVEN : UNKNOWN);
}

static bool peek_through_kernel(struct python_reader *reader, uintptr_t address, void *out,
                                size_t size)
{
    uintptr_t block = address / PYTHON_BLOCK * PYTHON_BLOCK;
    if (!block || size > block + PYTHON_BLOCK - address)
        return memory_read(out, address, size);
    if (reader->block_address != block)
        reader->block_address = memory_read(reader->block, block, PYTHON_BLOCK) ? block : 0;
    if (reader->block_address)
        memcpy(out, reader->block + (address - block), size);
    return reader->block_address;
}

ALWAYS_INLINE bool peek(struct python_reader *reader, uintptr_t address, void *out, size_t size)
{
    if (unlikely(reader->through_kernel)) {
        bool read = peek_through_kernel(reader, address, out, size);
        reader->met_bad_address |= !read;
        return read;
    }
    memcpy(out, (const void *)address, size);
    return true;
}

#define PEEK(reader, address, variable) peek(reader, address, &(variable), sizeof(variable))

ALWAYS_INLINE uintptr_t peek_word(struct python_reader *reader, uintptr_t address)
{
    uintptr_t word = 0;
    return PEEK(reader, address, word) ? word : 0;
}

uintptr_t cpython_own_thread(void)
{
    return LOAD(status) == PROVEN ? api.own_thread() : 0;
}

uintptr_t cpython_next_thread(struct python_reader *reader, uintptr_t thread)
{
    if (thread)
        return peek_word(reader, thread + layout.thread_next);
    uintptr_t interpreter = api.main_interpreter();
    return interpreter ? api.first_thread(interpreter) : 0;
}

static bool frame_at(struct python_reader *reader, uintptr_t address, struct python_frame *frame)
{
    for (size_t shims = 0; address && shims < PYTHON_DEEPEST; shims++) {
        uint8_t owner = 0;
        uintptr_t caller = peek_word(reader, address + layout.frame_caller);
        if (layout.frame_owner && !PEEK(reader, address + layout.frame_owner, owner))
            return false;
        if (owner < CPYTHON_FIRST_SHIM_OWNER) {
            /* From 3.14 the lowest bits of the code's address are a tag. */
            *frame = (struct python_frame){
                address, caller, peek_word(reader, address + layout.frame_code) & ~(uintptr_t)3,
                peek_word(reader, address + layout.frame_position)};
            if (!layout.code_bytecode)
                frame->position = (uint32_t)frame->position;
            return frame->code;
        }
        address = caller;
    }
    return false;
}

bool cpython_first_frame(struct python_reader *reader, uintptr_t thread, struct python_frame *frame)
{
    uintptr_t address = thread ? peek_word(reader, thread + layout.thread_frame) : 0;
    /* At exit Python frees the states of daemon threads that still run, but not their frames. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    if (!address || !api.is_initialized())
        return false;
    if (layout.has_c_frame)
        address = peek_word(reader, address + layout.c_frame_frame);
    return frame_at(reader, address, frame);
}

bool cpython_next_frame(struct python_reader *reader, struct python_frame *frame)
{
    return frame_at(reader, frame->caller, frame);
}

uintptr_t cpython_first_argument(const struct python_frame *frame)
{
    return *(const uintptr_t *)(frame->address + layout.frame_locals) & ~(uintptr_t)3;
}

uintptr_t cpython_type_of(uintptr_t object)
{
    return *(const uintptr_t *)(object + layout.object_type);
}

void cpython_type_name(uintptr_t type, char *name, size_t size)
{
    struct python_reader reader = {.through_kernel = true};
    uintptr_t text = peek_word(&reader, type + layout.object_type + CPYTHON_TYPE_NAME);
    size_t length = 0;
    while (length + 1 < size && peek_through_kernel(&reader, text + length, &name[length], 1) &&
           name[length])
        length++;
    name[length] = '\0';
}

struct characters {
    uintptr_t data; /* 0 if the object is no string */
    size_t length, width;
};

ALWAYS_INLINE struct characters characters_of(struct python_reader *reader, uintptr_t object)
{
    uint32_t state = 0;
    if (!object || !PEEK(reader, object + layout.text_state, state))
        return (struct characters){0};
    state >>= layout.text_state_shift;
    size_t width = state & CPYTHON_TEXT_WIDTH_MASK;
    size_t length = peek_word(reader, object + layout.text_length);
    if (width == 0 || width > sizeof(uint32_t))
        return (struct characters){0};
    /* An instance of a subclass of str keeps its characters elsewhere, and points to them. */
    uintptr_t data = object + (state & CPYTHON_TEXT_ASCII ? layout.ascii_data : layout.wide_data);
    if (!(state & CPYTHON_TEXT_COMPACT))
        data = peek_word(reader, object + layout.wide_data);
    return (struct characters){data, length < TEXT_MAX ? length : TEXT_MAX, width};
}

static char *text_at(struct python_reader *reader, uintptr_t object)
{
    struct characters from = characters_of(reader, object);
    char *text = from.data ? malloc(UTF8_MAX * from.length + 1) : NULL;
    char *end = text;
    for (size_t i = 0; text && i < from.length; i++) {
        uint32_t letter = 0;
        if (peek(reader, from.data + i * from.width, &letter, from.width))
            end = utf8_put(end, letter);
    }
    if (text)
        *end = '\0';
    return text;
}

static size_t bytecode_offset(struct python_reader *reader, const struct python_frame *frame)
{
    if (!layout.code_bytecode)
        return 2 * frame->position;
    /* With no GIL, threads run copies of the bytecode. */
    int32_t copy = 0;
    if (layout.frame_copy && PEEK(reader, frame->address + layout.frame_copy, copy) && copy > 0) {
        uintptr_t copies = peek_word(reader, frame->code + layout.code_copies);
        return frame->position -
               peek_word(reader, copies + CPYTHON_COPIES_ENTRIES + copy * sizeof(void *));
    }
    return frame->position - (frame->code + layout.code_bytecode);
}

static uint64_t digest_through_kernel(struct python_reader *reader, uintptr_t start, size_t size)
{
    uint64_t digest = 0;
    char part[PYTHON_BLOCK];
    for (size_t at = 0; at < size && at < LINE_TABLE_MAX; at += sizeof part) {
        size_t length = size - at < sizeof part ? size - at : sizeof part;
        if (!peek(reader, start + at, part, length))
            break;
        digest = digest_of(part, length, digest).high;
    }
    return digest;
}

ALWAYS_INLINE uint64_t digest_bytes(struct python_reader *reader, uintptr_t start, size_t size)
{
    return unlikely(reader->through_kernel) ? digest_through_kernel(reader, start, size)
                                            : XXH3_64bits((const void *)start, size);
}

ALWAYS_INLINE uint64_t digest_text(struct python_reader *reader, uintptr_t field)
{
    struct characters text = characters_of(reader, peek_word(reader, field));
    return text.data ? digest_bytes(reader, text.data, text.length * text.width) : 0;
}

uint64_t cpython_frame_content(struct python_reader *reader, const struct python_frame *frame)
{
    uint32_t first_line = 0;
    uintptr_t code = frame->code;
    if (peek_word(reader, code + layout.object_type) != api.code_type ||
        !PEEK(reader, code + layout.code_first_line, first_line))
        return 1;
    uintptr_t lines = peek_word(reader, code + layout.code_lines);
    size_t size = lines ? peek_word(reader, lines + layout.bytes_size) : 0;
    size_t offset = bytecode_offset(reader, frame);
    /* The rest of the line table is about later instructions. */
    size_t used = LINE_TABLE_HEAD + LINE_TABLE_PER_BYTE * offset;
    uint64_t digest = digest_mix(digest_mix(size + 1, offset << 32), first_line);
    digest = digest_mix(digest, digest_text(reader, code + layout.code_file));
    digest = digest_mix(digest, digest_text(reader, code + layout.code_name));
    return digest_mix(digest,
                      digest_bytes(reader, lines + layout.bytes_data, used < size ? used : size));
}

uint64_t cpython_frame_identity(struct python_reader *reader, const struct python_frame *frame)
{
    /* CPython gives all code the number 0 once it has run out of numbers. */
    uint32_t version = 0;
    if (layout.code_version)
        PEEK(reader, frame->code + layout.code_version, version);
    return version ? digest_mix(version * 0x9e3779b97f4a7c15U, frame->position)
                   : cpython_frame_content(reader, frame);
}

static int line_of(struct python_reader *reader, const struct python_frame *frame)
{
    int first_line = 0;
    uintptr_t bytes = peek_word(reader, frame->code + layout.code_lines);
    size_t size = bytes ? peek_word(reader, bytes + layout.bytes_size) : 0;
    uint8_t *table = size && size <= LINE_TABLE_MAX ? malloc(size) : NULL;
    int line = -1;
    if (table && peek(reader, bytes + layout.bytes_data, table, size) &&
        PEEK(reader, frame->code + layout.code_first_line, first_line))
        line = (layout.code_bytecode ? line_in_table_3_11 : line_in_table_3_10)(
            table, size, first_line, bytecode_offset(reader, frame));
    free(table);
    return line;
}

void python_location_free(struct python_location *location)
{
    free(location->file);
    free(location->function);
    *location = (struct python_location){0};
}

bool cpython_locate(struct python_reader *reader, const struct python_frame *frame,
                    struct python_location *location)
{
    *location = (struct python_location){0};
    if (peek_word(reader, frame->code + layout.object_type) != api.code_type)
        return false;
    /* The interpreter's own trampolines have no line. */
    location->line = line_of(reader, frame);
    if (location->line >= 0) {
        location->file = text_at(reader, peek_word(reader, frame->code + layout.code_file));
        location->function = text_at(reader, peek_word(reader, frame->code + layout.code_name));
    }
    if (!location->file || !location->function)
        python_location_free(location);
    return location->file;
}

/* Checks that the layout fits this build, with reads through the kernel that cannot crash. */
static enum status prove_layout(void)
{
    struct python_reader reader = {.through_kernel = true};
    struct python_frame frame;
    struct python_location location;
    if (!PEEK(&reader, (uintptr_t)&layout, frame.code) && (errno == EPERM || errno == ENOSYS))
        /* A sandbox forbids the call, so we trust a version that we have tested. */
        return layout.minor <= CPYTHON_NEWEST_TESTED ? PROVEN : UNKNOWN;
    if (!cpython_first_frame(&reader, api.own_thread(), &frame))
        return reader.met_bad_address ? UNKNOWN : UNPROVEN;

    bool located = false;
    size_t depth = 0;
    do {
        if (peek_word(&reader, frame.code + layout.object_type) != api.code_type)
            return UNKNOWN;
        located |= cpython_locate(&reader, &frame, &location);
        python_location_free(&location);
    } while (++depth < PYTHON_DEEPEST && cpython_next_frame(&reader, &frame));
    return located ? PROVEN : UNKNOWN;
}

bool cpython_is_readable(void)
{
    enum status now = LOAD_ACQUIRE(status);
    if (now < UNKNOWN || (now > UNKNOWN && !api.is_initialized()))
        return false;
    if (now == UNPROVEN && (now = prove_layout()) != UNPROVEN)
        STORE_RELEASE(status, now);
    if (now == UNKNOWN)
        note_gap(TRACE_GAP_UNKNOWN_PYTHON);
    return now != UNKNOWN;
}
