/* Receives the calls of NVTX's payload extension. We read only NCCL's and XLA's payloads, but any
 * program may open a range with a plain call and close it with one of these. */
#include "nvtx.h"

#include "nvtx_nccl.h"
#include "nvtx_tools.h"
#include "nvtx_xla.h"
#include "record/core/process.h"
#include "record/ranges/ranges.h"

#include <stddef.h>

/* This follows nvtxExtTypes.h and nvToolsExtPayload.h, which CUDA 12.4 does not have. */
struct extension {
    uint16_t version, size, module, compatibility;
    size_t segment_count;
    struct {
        size_t id, slot_count;
        void **slots;
    } * segments;
};

enum {
    PAYLOAD_MODULE = 2,
    OLDEST_PAYLOAD = 0x0103,
    NEWEST_PAYLOAD = 0x0104,
    NO_RESULT = -1 /* what NVTX returns with no tool */
};

enum slot {
    REGISTER_SCHEMA,
    PUSH = 3,
    POP,
    START,
    END,
    SLOT_COUNT
};

typedef int entry_point(struct extension *);
typedef uint64_t register_schema(const void *domain, const void *schema);
typedef int push_or_pop(const void *domain, const void *payloads, size_t count);
typedef uint64_t start(const void *domain, const void *payloads, size_t count);
typedef void end(const void *domain, uint64_t id, const void *payloads, size_t count);

static void *tool_entry_point;
static void *tool[SLOT_COUNT];

static uint64_t on_register_schema(const void *domain, const void *schema)
{
    register_schema *next = LOAD(tool[REGISTER_SCHEMA]);
    uint64_t id = next ? next(domain, schema) : 0;
    if (is_read_xla_domain(domain))
        return xla_schema_registered(schema, id);
    return is_nccl_domain(domain) ? nccl_schema_registered(schema, id) : id;
}

static int on_push(const void *domain, const void *payloads, size_t count)
{
    push_or_pop *next = LOAD(tool[PUSH]);
    record_range_push(domain, (struct range_name){0});
    if (is_nccl_domain(domain))
        nccl_range_pushed(NULL, payloads, count);
    return next ? next(domain, payloads, count) : NO_RESULT;
}

static int on_pop(const void *domain, const void *payloads, size_t count)
{
    push_or_pop *next = LOAD(tool[POP]);
    record_range_pop(domain);
    if (is_nccl_domain(domain))
        nccl_range_popped(payloads, count);
    return next ? next(domain, payloads, count) : NO_RESULT;
}

static uint64_t on_start(const void *domain, const void *payloads, size_t count)
{
    start *next = LOAD(tool[START]);
    uint64_t id = next ? next(domain, payloads, count) : nvtx_new_id();
    record_range_start(domain, (struct range_name){0}, id);
    return id;
}

static void on_end(const void *domain, uint64_t id, const void *payloads, size_t count)
{
    end *next = LOAD(tool[END]);
    record_range_end(id);
    if (next)
        next(domain, id, payloads, count);
}

static int subscribe(struct extension *extension, entry_point *first)
{
    static void *const ours[] = {[REGISTER_SCHEMA] = on_register_schema,
                                 [PUSH] = on_push,
                                 [POP] = on_pop,
                                 [START] = on_start,
                                 [END] = on_end};
    int result = first ? first(extension) : 0;
    if (extension->module != PAYLOAD_MODULE || extension->compatibility < OLDEST_PAYLOAD ||
        extension->compatibility > NEWEST_PAYLOAD || extension->segment_count != 1 ||
        extension->segments->slot_count < SLOT_COUNT || (first && !result))
        return result;

    void **slots = extension->segments->slots;
    for (enum slot slot = 0; slot < SLOT_COUNT; slot++) {
        if (!ours[slot])
            continue;
        /* The lowest numbers are states, such as "disabled". */
        if ((uintptr_t)slots[slot] > UINT8_MAX && slots[slot] != ours[slot])
            STORE(tool[slot], slots[slot]);
        STORE_RELEASE(slots[slot], ours[slot]);
    }
    return 1;
}

static int subscribe_with_tool(struct extension *extension)
{
    return subscribe(extension, LOAD(tool_entry_point));
}

__attribute__((visibility("default"))) int
InitializeInjectionNvtxExtension(struct extension *extension)
{
    void *other = extension->segment_count
                      ? nvtx_displaced_tool(NVTX_EXTENSION, extension->segments->slots)
                      : NULL;
    if (other && other != InitializeInjectionNvtxExtension)
        return ((entry_point *)nvtx_intercept_extension(other))(extension);
    return process_records_ranges() ? subscribe(extension, NULL) : 0;
}

void *nvtx_intercept_extension(void *tools)
{
    if (tools == InitializeInjectionNvtxExtension || !process_records_ranges())
        return tools;
    STORE_IF(tool_entry_point, NULL, tools);
    return LOAD(tool_entry_point) == tools ? subscribe_with_tool : tools;
}
