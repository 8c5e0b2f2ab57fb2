/* Reads the jitted function and the operation of each launch from XLA's NVTX domain.
 * XLA pushes "XlaModule:#hlo_module=jit_step,...#", and inside it "Thunk:#name=...,hlo_op=...#".
 * A thunk's payload has the Python stacks of its operations. */
#include "nvtx_xla.h"

#include "base/span.h"
#include "linker/memory.h"
#include "names/python.h"
#include "nvtx_schema.h"
#include "record/core/cache.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/frameworks/operators.h"

#include <stdio.h>
#include <stdlib.h>

enum {
    MOST_STRINGS = 1 << 18,
    MOST_SCHEMAS = 8,
    LONGEST_TEXT = 256
};

enum text_kind {
    MODULE,
    THUNK,
    LINE
};

/* XLA registers whole listings of HLO too. We keep only the few words that we show. */
struct xla_text {
    enum text_kind kind;
    char text[];
};

TABLE static struct index texts;

static struct schema {
    uint64_t id, locations; /* the offset of the source locations */
} schemas[MOST_SCHEMAS];

/* The depth of a range is the token of its operator, if it has one. */
static THREAD_LOCAL uintptr_t depth;

uint64_t xla_schema_registered(const void *given, uint64_t id)
{
    const struct schema_attributes *attributes = given;
    if (!schema_is_readable(attributes) || record_lock_is_ours())
        return id;
    KEEP_CALLER_STATE();
    LOCKED();
    struct schema *unused = schemas;
    while (unused < schemas + MOST_SCHEMAS && unused->id)
        unused++;
    /* XLA keeps a schema's entries on its stack, so their address would not tell two apart. */
    id = id ?: (uintptr_t)unused | 1ULL << 63;
    for (size_t i = 0; i < attributes->entry_count && unused < schemas + MOST_SCHEMAS; i++) {
        const struct schema_entry *entry = &attributes->entries[i];
        if (entry->name && strcmp(entry->name, "Source locations") == 0)
            *unused = (struct schema){id, entry->offset};
    }
    return id;
}

/* The text between `start` and the next `end`, or else the closing "#". */
static struct span field_of(const char *title, const char *start, const char *end)
{
    const char *from = strstr(title, start);
    if (!from)
        return (struct span){0};
    from += strlen(start);
    return span_between(from, strstr(from, end) ?: from + strcspn(from, "#"));
}

/* A frame is a line such as "-- /path/train.py:12:8[step] add", with a dash for each level. This
 * gives "train.py:12" for the innermost frame of the first stack, and prefers the user's files. */
static struct span line_of(const char *locations)
{
    struct span best = {0};
    bool is_own = false;
    size_t level = 0;
    for (struct span frame; span_next_word(&locations, "\n", &frame);) {
        if (strspn(frame.start, "-") != ++level || frame.length < level + 2)
            break;
        char path[LONGEST_TEXT];
        const char *start = frame.start + level + 1;
        const char *colon = memchr(start, ':', span_end(frame) - start);
        if (!colon || snprintf(path, sizeof path, "%.*s", (int)(colon - start), start) < 0 ||
            (is_own && names_python_installed_path(path)))
            continue;
        is_own = !names_python_installed_path(path);
        const char *slash = memrchr(start, '/', colon - start);
        best = span_between(slash ? slash + 1 : start, colon + 1 + strspn(colon + 1, "0123456789"));
    }
    return best;
}

static struct span shown_part(const char *text, enum text_kind *kind)
{
    if (string_starts_with(text, "XlaModule:#")) {
        *kind = MODULE;
        return field_of(text, "hlo_module=", ",");
    }
    if (string_starts_with(text, "Thunk:#")) {
        *kind = THUNK;
        struct span name = field_of(text, "#name=", ",hlo_op=");
        return name.length ? name : field_of(text, "hlo_op=", ",");
    }
    *kind = LINE;
    return string_starts_with(text, "\n- ") ? line_of(text) : (struct span){0};
}

void xla_string_registered(const void *handle, const char *text)
{
    if (!handle || !text || record_lock_is_ours())
        return;
    KEEP_CALLER_STATE();
    enum text_kind kind;
    struct span part = shown_part(text, &kind);
    size_t length = part.length < LONGEST_TEXT ? part.length : LONGEST_TEXT;
    LOCKED();
    if (!length || index_find(&texts, digest_of_pointer(handle)))
        return;
    struct xla_text *kept =
        texts.count < MOST_STRINGS ? calloc(1, sizeof *kept + length + 1) : NULL;
    if (!kept || !remember_pointer(&texts, digest_of_pointer(handle), kept)) {
        note_gap(TRACE_GAP_FOLDED_CONTEXTS);
        free(kept);
        return;
    }
    kept->kind = kind;
    memcpy(kept->text, part.start, length);
}

/* One of NVTX's macros leaves `payloads` pointing to a variable that has gone out of scope. So we
 * read it through the kernel, and trust only a handle that XLA has registered. */
static const struct xla_text *line_in(const void *payloads)
{
    struct payload payload;
    if (!payloads || !memory_read(&payload, (uintptr_t)payloads, sizeof payload))
        return NULL;
    for (const struct schema *schema = schemas; schema < schemas + MOST_SCHEMAS; schema++) {
        const void *handle;
        if (schema->id && schema->id == payload.schema &&
            memory_read((void *)&handle, (uintptr_t)payload.bytes + schema->locations,
                        sizeof handle))
            return index_pointer(&texts, digest_of_pointer(handle));
    }
    return NULL;
}

/* Returns the operator's name in the high half and its inputs in the low half, or 0 for a range
 * that is no operator. A thunk has the name of its module. */
static uint64_t define_refs(const struct launch_key *key, const void *payloads, trace_ref module)
{
    KEEP_CALLER_STATE();
    LOCKED();
    uint32_t epoch = LOAD(shared_state.epoch);
    const struct xla_text *title = index_pointer(&texts, digest_of_pointer((void *)key->handle));
    uint64_t refs = 0;
    if (title && title->kind == MODULE) {
        refs = (uint64_t)define_bulk(title->text) << 32 | define_text("");
    } else if (title && title->kind == THUNK && module) {
        const struct xla_text *line = line_in(payloads);
        char text[2 * LONGEST_TEXT + sizeof " ()"];
        if (line && line->kind == LINE)
            snprintf(text, sizeof text, "%s (%s)", title->text, line->text);
        else
            snprintf(text, sizeof text, "%s", title->text);
        refs = (uint64_t)module << 32 | define_bulk(text);
    }
    cache_add_value(key, refs, epoch, true);
    return refs;
}

void xla_range_pushed(const void *name, const void *payloads, size_t count)
{
    const void *token = (const void *)++depth;
    if (!name || record_lock_is_ours() || !process_record())
        return;
    const struct open_operator *outer = operator_innermost();
    trace_ref module = outer ? outer->name_ref : 0;
    struct launch_key key = key_for(KEY_XLA_RANGE, (uintptr_t)name, 0, module);
    const struct cache_entry *entry = cache_find(&key);
    uint64_t refs = entry ? entry_value(entry) : define_refs(&key, count ? payloads : NULL, module);
    struct open_operator *open = refs >> 32 ? operator_push(token) : NULL;
    if (open) {
        open->name_ref = refs >> 32;
        open->inputs_ref = (trace_ref)refs;
    }
}

void xla_range_popped(void)
{
    const struct open_operator *open = depth ? operator_find((const void *)depth--) : NULL;
    if (open)
        operator_pop(open);
}
