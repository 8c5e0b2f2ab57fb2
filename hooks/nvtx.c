/* Receives the program's NVTX calls, records them, and passes them on to another tool. */
#include "nvtx.h"

#include "base/index.h"
#include "base/utf8.h"
#include "nvtx_nccl.h"
#include "nvtx_tools.h"
#include "nvtx_xla.h"
#include "record/core/process.h"
#include "record/core/state.h"
#include "record/ranges/ranges.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <string.h>
#include <wchar.h>

/* This is NVTX_PAYLOAD_TYPE_EXT, which CUDA 12.4 does not have. */
#define EXTENDED_PAYLOAD ((int32_t)0xDFBD0009)

enum {
    WIDE_NAME_BYTES = 1024
};

/* Lists the callbacks that we subscribe to, as X(module, name). */
/* clang-format off */
#define NVTX_SLOTS(X) \
    X(CORE, MarkEx) X(CORE, MarkA) X(CORE, MarkW) X(CORE, RangeStartEx) X(CORE, RangeStartA) \
    X(CORE, RangeStartW) X(CORE, RangeEnd) X(CORE, RangePushEx) X(CORE, RangePushA) \
    X(CORE, RangePushW) X(CORE, RangePop) X(CORE2, DomainMarkEx) X(CORE2, DomainRangeStartEx) \
    X(CORE2, DomainRangeEnd) X(CORE2, DomainRangePushEx) X(CORE2, DomainRangePop) \
    X(CORE2, DomainRegisterStringA) X(CORE2, DomainRegisterStringW) X(CORE2, DomainCreateA) \
    X(CORE2, DomainCreateW)
/* clang-format on */

/* Holds the other tool's callbacks. Those that it did not set are NULL. */
HOT_DATA static struct {
#define X(module, name) nvtx##name##_impl_fntype name;
    NVTX_SLOTS(X)
#undef X
} tool;

static void *tool_entry_point;

#define CALL_TOOL(name, otherwise, ...) \
    (/* guard: forward-to-tool */ LOAD(tool.name) ? LOAD(tool.name)(__VA_ARGS__) : (otherwise))

/* wcstombs would depend on the program's locale. */
static const char *to_utf8(char buffer[WIDE_NAME_BYTES], const wchar_t *wide)
{
    char *end = buffer;
    for (; wide && *wide && end < buffer + WIDE_NAME_BYTES - UTF8_MAX; wide++)
        end = utf8_put(end, (uint32_t)*wide);
    *end = '\0';
    return buffer;
}

static struct range_name name_in(char buffer[WIDE_NAME_BYTES], const nvtxEventAttributes_t *event)
{
    int type = event && event->size >= offsetof(nvtxEventAttributes_t, message) + sizeof(void *)
                   ? event->messageType
                   : NVTX_MESSAGE_UNKNOWN;
    if (type == NVTX_MESSAGE_TYPE_UNICODE)
        return (struct range_name){.text = to_utf8(buffer, event->message.unicode)};
    if (type == NVTX_MESSAGE_TYPE_REGISTERED)
        return (struct range_name){.registered = event->message.registered};
    return (struct range_name){.text =
                                   type == NVTX_MESSAGE_TYPE_ASCII ? event->message.ascii : NULL};
}

/* These read an event's name. A wide name is converted into the caller's `buffer`. */
#define NAME_IN(event) name_in(buffer, event)
#define WIDE(wide) ((struct range_name){.text = to_utf8(buffer, wide)})
#define ASCII(ascii) ((struct range_name){.text = (ascii)})
#define NAME_BUFFER __attribute__((unused)) char buffer[WIDE_NAME_BYTES]

/* Our ids have the top bit set, so that they differ from those of the other tool. */
uint64_t nvtx_new_id(void)
{
    static nvtxRangeId_t last = 1ULL << 63;
    return __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED);
}

/* Equal text gives an equal handle, as with any tool. */
static void *handle_for(const char *text)
{
    return text ? (void *)(uintptr_t)(digest_of_text(text).low | 1ULL << 63) : NULL;
}

/* The Ex, A and W forms of an event differ only in how they give its name. */
#define EX const nvtxEventAttributes_t *name
#define EVENT_FORMS(X, slot)                            \
    X(slot##Ex, NULL, NAME_IN, (EX), name)              \
    X(slot##A, NULL, ASCII, (const char *name), name)   \
    X(slot##W, NULL, WIDE, (const wchar_t *name), name) \
    X(Domain##slot##Ex, domain, NAME_IN, (nvtxDomainHandle_t domain, EX), domain, name)

#define ON_MARK(slot, domain, read, parameters, ...) \
    static void on_##slot parameters                 \
    {                                                \
        NAME_BUFFER;                                 \
        CALL_TOOL(slot, (void)0, __VA_ARGS__);       \
        record_mark(domain, read(name));             \
    }
EVENT_FORMS(ON_MARK, Mark)

#define ON_START(slot, domain, read, parameters, ...)                   \
    static nvtxRangeId_t on_##slot parameters                           \
    {                                                                   \
        NAME_BUFFER;                                                    \
        nvtxRangeId_t id = CALL_TOOL(slot, nvtx_new_id(), __VA_ARGS__); \
        record_range_start(domain, read(name), id);                     \
        return id;                                                      \
    }
EVENT_FORMS(ON_START, RangeStart)

/* With no tool, pushes and pops return what they would without kprof. */
#define ON_PUSH(slot, domain, read, parameters, ...)                    \
    static int on_##slot parameters                                     \
    {                                                                   \
        NAME_BUFFER;                                                    \
        record_range_push(domain, read(name));                          \
        return CALL_TOOL(slot, NVTX_NO_PUSH_POP_TRACKING, __VA_ARGS__); \
    }
ON_PUSH(RangePushEx, NULL, NAME_IN, (EX), name)
ON_PUSH(RangePushA, NULL, ASCII, (const char *name), name)
ON_PUSH(RangePushW, NULL, WIDE, (const wchar_t *name), name)

static void on_RangeEnd(nvtxRangeId_t id)
{
    record_range_end(id);
    CALL_TOOL(RangeEnd, (void)0, id);
}

static void on_DomainRangeEnd(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    record_range_end(id);
    CALL_TOOL(DomainRangeEnd, (void)0, domain, id);
}

/* This keeps the buffer for wide names out of the stack frame below. */
__attribute__((noinline)) static void push_in_domain(nvtxDomainHandle_t domain, EX)
{
    NAME_BUFFER;
    record_range_push(domain, NAME_IN(name));
}

/* An extended payload is an array, whose length is in `reserved0`. */
__attribute__((noinline)) static void
push_in_library(const nvtxEventAttributes_t *event,
                void (*pushed)(const void *name, const void *payloads, size_t count))
{
    bool is_named =
        event && event->size >= sizeof *event && event->messageType == NVTX_MESSAGE_TYPE_REGISTERED;
    if (is_named && event->payloadType == EXTENDED_PAYLOAD && event->reserved0 > 0)
        pushed(event->message.registered, (const void *)(uintptr_t)event->payload.ullValue,
               event->reserved0);
    else
        pushed(is_named ? event->message.registered : NULL, NULL, 0);
}

HOT_CODE static int on_DomainRangePushEx(nvtxDomainHandle_t domain,
                                         const nvtxEventAttributes_t *attributes)
{
    if (!is_library_domain(domain))
        push_in_domain(domain, attributes);
    else if (is_nccl_domain(domain))
        push_in_library(attributes, nccl_range_pushed);
    else if (is_read_xla_domain(domain))
        push_in_library(attributes, xla_range_pushed);
    return CALL_TOOL(DomainRangePushEx, NVTX_NO_PUSH_POP_TRACKING, domain, attributes);
}

static int on_RangePop(void)
{
    record_range_pop(NULL);
    return CALL_TOOL(RangePop, NVTX_NO_PUSH_POP_TRACKING);
}

HOT_CODE static int on_DomainRangePop(nvtxDomainHandle_t domain)
{
    if (!is_library_domain(domain))
        record_range_pop(domain);
    else if (is_nccl_domain(domain))
        nccl_range_popped(NULL, 0);
    else if (is_read_xla_domain(domain))
        xla_range_popped();
    return CALL_TOOL(DomainRangePop, NVTX_NO_PUSH_POP_TRACKING, domain);
}

static void *named_handle(void *handle, const char *text)
{
    record_nvtx_handle(handle, text);
    return handle;
}

static void *named_domain(void *handle, const char *text)
{
    record_nvtx_domain(handle, text);
    return handle;
}

/* A tool that takes events and gives no handles would not know ours. */
static void *own_handle(const char *text)
{
    bool takes_handles = LOAD(tool.MarkEx) || LOAD(tool.RangeStartEx) || LOAD(tool.RangePushEx) ||
                         LOAD(tool.DomainMarkEx) || LOAD(tool.DomainRangeStartEx) ||
                         LOAD(tool.DomainRangePushEx) || LOAD(tool.DomainRangePop);
    return takes_handles ? NULL : handle_for(text);
}

static nvtxStringHandle_t on_DomainRegisterStringA(nvtxDomainHandle_t domain, const char *text)
{
    void *handle = CALL_TOOL(DomainRegisterStringA, own_handle(text), domain, text);
    if (is_nccl_domain(domain))
        nccl_string_registered(handle, text);
    if (!is_read_xla_domain(domain))
        return named_handle(handle, text);
    xla_string_registered(handle, text);
    return handle;
}

static nvtxStringHandle_t on_DomainRegisterStringW(nvtxDomainHandle_t domain, const wchar_t *wide)
{
    NAME_BUFFER;
    const char *text = to_utf8(buffer, wide);
    return named_handle(CALL_TOOL(DomainRegisterStringW, own_handle(text), domain, wide), text);
}

static nvtxDomainHandle_t on_DomainCreateA(const char *text)
{
    /* Given its domain, XLA annotates for NVTX instead of for JAX's and TensorFlow's profilers. */
    bool is_refused =
        text && strcmp(text, XLA_DOMAIN_NAME) == 0 && !process_setting(SETTING_FRAMEWORKS);
    return named_domain(CALL_TOOL(DomainCreateA, is_refused ? NULL : own_handle(text), text), text);
}

static nvtxDomainHandle_t on_DomainCreateW(const wchar_t *wide)
{
    NAME_BUFFER;
    const char *text = to_utf8(buffer, wide);
    return named_domain(CALL_TOOL(DomainCreateW, own_handle(text), wide), text);
}

static const struct slot {
    NvtxCallbackModule module;
    unsigned number;
    NvtxFunctionPointer ours;
    NvtxFunctionPointer *tools;
} slots[] = {
#define X(module, name)                                                                    \
    {NVTX_CB_MODULE_##module, NVTX_CBID_##module##_##name, (NvtxFunctionPointer)on_##name, \
     (NvtxFunctionPointer *)&tool.name},
    NVTX_SLOTS(X)
#undef X
};

enum {
    SLOT_COUNT = sizeof slots / sizeof *slots
};

/* Each library that uses NVTX has a table of its own; an older one's may be shorter. */
static NvtxFunctionPointer *place_of(const NvtxExportTableCallbacks *callbacks,
                                     const struct slot *slot)
{
    NvtxFunctionTable table = NULL;
    unsigned size = 0;
    if (!callbacks || !callbacks->GetModuleFunctionTable(slot->module, &table, &size) || !table)
        return NULL;
    /* NVTX reports the number of the last slot, where one might expect their count. */
    return slot->number <= size ? table[slot->number] : NULL;
}

/* NVTX does the same when a tool fails to start. */
static void empty_all_slots(const NvtxExportTableCallbacks *callbacks)
{
    for (int module = NVTX_CB_MODULE_CORE; callbacks && module < NVTX_CB_MODULE_SIZE; module++) {
        NvtxFunctionTable table = NULL;
        unsigned last = 0;
        if (!callbacks->GetModuleFunctionTable(module, &table, &last) || !table)
            continue;
        for (unsigned number = 1; number <= last && table[number]; number++)
            *table[number] = NULL;
    }
}

static int subscribe(NvtxGetExportTableFunc_t export_table, NvtxInitializeInjectionNvtxFunc_t first)
{
    const NvtxExportTableCallbacks *callbacks = export_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionPointer *places[SLOT_COUNT];
    NvtxFunctionPointer before[SLOT_COUNT];
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        places[i] = place_of(callbacks, &slots[i]);
        before[i] = places[i] ? *places[i] : NULL;
    }
    if (first && !first(export_table))
        empty_all_slots(callbacks);
    for (size_t i = 0; i < SLOT_COUNT; i++) {
        if (!places[i] || *places[i] == slots[i].ours)
            continue;
        if (*places[i] && *places[i] != before[i])
            __atomic_store_n(slots[i].tools, *places[i], __ATOMIC_RELAXED);
        __atomic_store_n(places[i], slots[i].ours, __ATOMIC_RELEASE);
    }
    return 1;
}

static int subscribe_with_tool(NvtxGetExportTableFunc_t export_table)
{
    return subscribe(export_table, LOAD(tool_entry_point));
}

__attribute__((visibility("default"))) int
InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table)
{
    void *other = nvtx_displaced_tool(NVTX_CORE, export_table);
    if (other && other != InitializeInjectionNvtx2)
        return ((NvtxInitializeInjectionNvtxFunc_t)nvtx_intercept(other))(export_table);
    return process_records_ranges() ? subscribe(export_table, NULL) : 0;
}

void *nvtx_intercept(void *entry_point)
{
    if (entry_point == InitializeInjectionNvtx2 || !process_records_ranges())
        return entry_point;
    /* We keep the callbacks of one tool. Calls that go to a second tool are not recorded. */
    STORE_IF(tool_entry_point, NULL, entry_point);
    /* guard: listen-beside-tool */
    return LOAD(tool_entry_point) == entry_point ? subscribe_with_tool : entry_point;
}
