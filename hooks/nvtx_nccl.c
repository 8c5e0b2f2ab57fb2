/* Reads NCCL's calls from the ranges and payloads of its NVTX domain.
 * Each call is a range named for its function. A transfer and ncclCommDestroy have their payload at
 * the push. The calls that create or abort a communicator have it at the pop. */
#include "nvtx_nccl.h"

#include "base/span.h"
#include "nvtx_schema.h"
#include "record/core/caller_state.h"
#include "record/core/lock.h"
#include "record/cuda/collectives.h"

#include <string.h>

enum {
    /* These are sets of entry types, with a bit for each type's number. */
    TYPES_OF_4_BYTES = 1 << 5 | 1 << 6 | 1 << 15 | 1 << 16,
    TYPES_OF_8_BYTES = 0xf << 7 | 1 << 17 | 1 << 18 | 1 << 22,
};

/* clang-format off */
#define FIELD(name, member) \
    {name, offsetof(struct nccl_call, member), sizeof((struct nccl_call *)0)->member}
static const struct field {
    const char *name;
    size_t offset, size;
} fields[] = {
    FIELD("NCCL communicator ID", id), FIELD("Message size [bytes]", bytes), FIELD("Bytes", bytes),
    FIELD("Rank", rank), FIELD("No. of ranks", size), FIELD("CUDA device", device),
    FIELD("No. of devices", device_count),
};
/* clang-format on */

enum {
    FIELD_COUNT = sizeof fields / sizeof *fields,
    MOST_SCHEMAS = 128,
    MOST_FUNCTIONS = 255, /* so that a position from 1 fits a byte */
    LONGEST_FUNCTION = 48
};

enum action {
    IGNORES,
    CREATES,
    SPLITS,
    ENDS,
    COLLECTS,
    TRANSFERS
};

/* These two only grow, under the lock. So they are read without it, and survive a fork. */
static struct schema {
    uint64_t id;
    uint16_t ends[FIELD_COUNT]; /* where each field ends in a payload; 0 if it has none */
} schemas[MOST_SCHEMAS];
static struct function {
    const void *handle;
    enum action action;
    char name[LONGEST_FUNCTION];
} functions[MOST_FUNCTIONS];
static size_t schema_count, function_count;

/* Has a byte for each open range, the innermost lowest: its position in `functions`, from 1. */
static THREAD_LOCAL uint64_t open_functions;

static const struct schema *schema_with(uint64_t id)
{
    for (size_t i = LOAD_ACQUIRE(schema_count); i-- > 0;)
        if (schemas[i].id == id)
            return &schemas[i];
    return NULL;
}

static size_t size_of(const struct schema_entry *entry)
{
    uint32_t type = entry->flags || entry->type >= 32 ? 0 : 1U << entry->type;
    return type & TYPES_OF_4_BYTES ? 4 : type & TYPES_OF_8_BYTES ? 8 : 0;
}

/* NCCL gives every offset. After the first entry, 0 would leave the offset to the tool. */
static void find_fields(struct schema *schema, const struct schema_attributes *attributes)
{
    for (size_t i = 0; i < attributes->entry_count; i++) {
        const struct schema_entry *entry = &attributes->entries[i];
        if (!entry->name || (i && !entry->offset) || entry->offset > INT16_MAX)
            continue;
        for (size_t field = 0; field < FIELD_COUNT; field++)
            if (size_of(entry) == fields[field].size && !strcmp(entry->name, fields[field].name))
                schema->ends[field] = entry->offset + fields[field].size;
    }
}

uint64_t nccl_schema_registered(const void *given, uint64_t id)
{
    const struct schema_attributes *attributes = given;
    if (!schema_is_readable(attributes) || record_lock_is_ours())
        return id;
    /* NCCL uses the id that it asked for, whatever a tool returns. */
    uint64_t wanted = attributes->mask & HAS_ID ? attributes->id : 0;
    uint64_t own = (uintptr_t)attributes->entries | 1ULL << 63;
    struct schema schema = {.id = wanted ?: id ?: own};
    find_fields(&schema, attributes);
    KEEP_CALLER_STATE();
    LOCKED();
    const struct schema *known = schema_with(schema.id);
    if (schema_count < MOST_SCHEMAS &&
        (!known || memcmp(known->ends, schema.ends, sizeof schema.ends) != 0)) {
        schemas[schema_count] = schema;
        STORE_RELEASE(schema_count, schema_count + 1);
    }
    return id || wanted ? id : schema.id;
}

/* ncclCommShrink is ignored, since its payload describes the parent. An unknown function with bytes
 * is no collective, as only some ranks may have to call it. */
static enum action action_of(const char *text)
{
    struct span name = span_of(text);
    if (span_starts_with(name, "ncclCommInit") || !strcmp(text, "ncclCommGrow"))
        return CREATES;
    if (!strcmp(text, "ncclCommSplit"))
        return SPLITS;
    if (span_is_one_of(name, "ncclCommDestroy ncclCommAbort"))
        return ENDS;
    if (span_starts_with(name, "ncclComm"))
        return IGNORES;
    const char *suffix = strstr(text, "Config");
    name.length = suffix ? (size_t)(suffix - text) : name.length;
    return span_is_one_of(name, "ncclAllReduce ncclAllGather ncclAlltoAll ncclBroadcast ncclGather "
                                "ncclReduce ncclReduceScatter ncclScatter")
               ? COLLECTS
               : TRANSFERS;
}

static size_t position_of(const void *handle)
{
    size_t position = LOAD_ACQUIRE(function_count);
    while (position && functions[position - 1].handle != handle)
        position--;
    return position;
}

void nccl_string_registered(const void *handle, const char *text)
{
    if (!handle || !text || record_lock_is_ours())
        return;
    KEEP_CALLER_STATE();
    LOCKED();
    if (function_count == MOST_FUNCTIONS || position_of(handle))
        return;
    struct function *function = &functions[function_count];
    *function = (struct function){.handle = handle, .action = action_of(text)};
    memcpy(function->name, text, strnlen(text, sizeof function->name - 1));
    STORE_RELEASE(function_count, function_count + 1);
}

static void read_payload(const struct function *function, const struct payload *payload)
{
    const struct schema *schema = payload->bytes ? schema_with(payload->schema) : NULL;
    if (!schema)
        return;
    struct nccl_call call = {0, UINT64_MAX, -1, -1, -1, -1};
    for (size_t i = 0; i < FIELD_COUNT; i++)
        if (schema->ends[i] && schema->ends[i] <= payload->size)
            memcpy((char *)&call + fields[i].offset,
                   payload->bytes + schema->ends[i] - fields[i].size, fields[i].size);

    enum action action = function->action;
    /* A split gives the new communicator's id, but the parent's rank and size. */
    if (action == SPLITS)
        call.rank = call.size = -1;
    if (action == CREATES || action == SPLITS)
        record_communicator_created(&call);
    else if (action == ENDS)
        record_communicator_ended(&call);
    else if (action != IGNORES && call.bytes != UINT64_MAX)
        record_transfer(function->name, &call, action == COLLECTS);
}

/* NCCL attaches one payload at most. */
void nccl_range_pushed(const void *name, const void *payloads, size_t count)
{
    size_t position = position_of(name);
    open_functions = open_functions << 8 | position;
    if (position && payloads && count)
        read_payload(&functions[position - 1], payloads);
}

void nccl_range_popped(const void *payloads, size_t count)
{
    uint8_t position = open_functions;
    open_functions >>= 8;
    if (position && payloads && count)
        read_payload(&functions[position - 1], payloads);
}
