#include "nvtx.h"

#include "base/index.h"
#include "base/utf8.h"
#include "record/core/process.h"
#include "record/core/state.h"
#include "record/ranges/ranges.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>
#include <string.h>
#include <wchar.h>

enum {
    WIDE_NAME_BYTES = 1024
};

/* Each slot that we listen on, once: X(module, name). */
/* clang-format off */
#define NVTX_SLOTS(X) \
    X(CORE, MarkEx) X(CORE, MarkA) X(CORE, MarkW) X(CORE, RangeStartEx) X(CORE, RangeStartA) \
    X(CORE, RangeStartW) X(CORE, RangeEnd) X(CORE, RangePushEx) X(CORE, RangePushA) \
    X(CORE, RangePushW) X(CORE, RangePop) X(CORE2, DomainMarkEx) X(CORE2, DomainRangeStartEx) \
    X(CORE2, DomainRangeEnd) X(CORE2, DomainRangePushEx) X(CORE2, DomainRangePop) \
    X(CORE2, DomainRegisterStringA) X(CORE2, DomainRegisterStringW) X(CORE2, DomainCreateA) \
    X(CORE2, DomainCreateW)
/* clang-format on */

/* The real tool's functions; NULL for the slots that it left empty, or with no tool. */
BUSY_DATA static struct {
#define X(module, name) nvtx##name##_impl_fntype name;
    NVTX_SLOTS(X)
#undef X
} tool;

static NvtxInitializeInjectionNvtxFunc_t tool_entry_point;

#define PASS_ON(name, otherwise, ...) \
    (/* guard: forward-to-tool */ LOAD(tool.name) ? LOAD(tool.name)(__VA_ARGS__) : (otherwise))

/* Not wcstombs, which depends on the host's locale. */
static const char *narrow(char buffer[WIDE_NAME_BYTES], const wchar_t *wide)
{
    char *end = buffer;
    for (; wide && *wide && end < buffer + WIDE_NAME_BYTES - UTF8_MAX; wide++)
        end = utf8_put(end, (uint32_t)*wide);
    *end = '\0';
    return buffer;
}

#define WIDE(wide) ((struct range_name){.text = narrow((char[WIDE_NAME_BYTES]){0}, wide)})
#define ASCII(ascii) ((struct range_name){.text = (ascii)})

enum event {
    PUSH,
    START,
    MARK
};

static void record_event(enum event event, const void *domain, struct range_name name, uint64_t id)
{
    if (event == PUSH)
        record_range_push(domain, name);
    else if (event == START)
        record_range_start(domain, name, id);
    else
        record_mark(domain, name);
}

static void record_attributes(enum event event, const void *domain,
                              const nvtxEventAttributes_t *attributes, uint64_t id)
{
    int type = NVTX_MESSAGE_UNKNOWN;
    if (attributes && attributes->size >= offsetof(nvtxEventAttributes_t, message) + sizeof(void *))
        type = attributes->messageType;
    if (type == NVTX_MESSAGE_TYPE_UNICODE) {
        record_event(event, domain, WIDE(attributes->message.unicode), id);
        return;
    }
    struct range_name name = {0};
    if (type == NVTX_MESSAGE_TYPE_ASCII)
        name.text = attributes->message.ascii;
    else if (type == NVTX_MESSAGE_TYPE_REGISTERED)
        name.registered = attributes->message.registered;
    record_event(event, domain, name, id);
}

/* Our ids have the top bit, and so stay apart from a tool's for the slots that it does fill. */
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

static void on_MarkEx(const nvtxEventAttributes_t *attributes)
{
    PASS_ON(MarkEx, (void)0, attributes);
    record_attributes(MARK, NULL, attributes, 0);
}

static void on_MarkA(const char *name)
{
    PASS_ON(MarkA, (void)0, name);
    record_mark(NULL, ASCII(name));
}

static void on_MarkW(const wchar_t *name)
{
    PASS_ON(MarkW, (void)0, name);
    record_mark(NULL, WIDE(name));
}

static void on_DomainMarkEx(nvtxDomainHandle_t domain, const nvtxEventAttributes_t *attributes)
{
    PASS_ON(DomainMarkEx, (void)0, domain, attributes);
    record_attributes(MARK, domain, attributes, 0);
}

static nvtxRangeId_t on_RangeStartEx(const nvtxEventAttributes_t *attributes)
{
    nvtxRangeId_t id = PASS_ON(RangeStartEx, nvtx_new_id(), attributes);
    record_attributes(START, NULL, attributes, id);
    return id;
}

static nvtxRangeId_t on_RangeStartA(const char *name)
{
    nvtxRangeId_t id = PASS_ON(RangeStartA, nvtx_new_id(), name);
    record_range_start(NULL, ASCII(name), id);
    return id;
}

static nvtxRangeId_t on_RangeStartW(const wchar_t *name)
{
    nvtxRangeId_t id = PASS_ON(RangeStartW, nvtx_new_id(), name);
    record_range_start(NULL, WIDE(name), id);
    return id;
}

static nvtxRangeId_t on_DomainRangeStartEx(nvtxDomainHandle_t domain,
                                           const nvtxEventAttributes_t *attributes)
{
    nvtxRangeId_t id = PASS_ON(DomainRangeStartEx, nvtx_new_id(), domain, attributes);
    record_attributes(START, domain, attributes, id);
    return id;
}

static void on_RangeEnd(nvtxRangeId_t id)
{
    record_range_end(id);
    PASS_ON(RangeEnd, (void)0, id);
}

static void on_DomainRangeEnd(nvtxDomainHandle_t domain, nvtxRangeId_t id)
{
    record_range_end(id);
    PASS_ON(DomainRangeEnd, (void)0, domain, id);
}

/* With no tool, pushes and pops return what they would without us. */
static int on_RangePushEx(const nvtxEventAttributes_t *attributes)
{
    record_attributes(PUSH, NULL, attributes, 0);
    return PASS_ON(RangePushEx, NVTX_NO_PUSH_POP_TRACKING, attributes);
}

static int on_RangePushA(const char *name)
{
    record_range_push(NULL, ASCII(name));
    return PASS_ON(RangePushA, NVTX_NO_PUSH_POP_TRACKING, name);
}

static int on_RangePushW(const wchar_t *name)
{
    record_range_push(NULL, WIDE(name));
    return PASS_ON(RangePushW, NVTX_NO_PUSH_POP_TRACKING, name);
}

BUSY_CODE static int on_DomainRangePushEx(nvtxDomainHandle_t domain,
                                          const nvtxEventAttributes_t *attributes)
{
    if (!domain_is_librarys(domain))
        record_attributes(PUSH, domain, attributes, 0);
    return PASS_ON(DomainRangePushEx, NVTX_NO_PUSH_POP_TRACKING, domain, attributes);
}

static int on_RangePop(void)
{
    record_range_pop(NULL);
    return PASS_ON(RangePop, NVTX_NO_PUSH_POP_TRACKING);
}

BUSY_CODE static int on_DomainRangePop(nvtxDomainHandle_t domain)
{
    if (!domain_is_librarys(domain))
        record_range_pop(domain);
    return PASS_ON(DomainRangePop, NVTX_NO_PUSH_POP_TRACKING, domain);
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
    return named_handle(PASS_ON(DomainRegisterStringA, own_handle(text), domain, text), text);
}

static nvtxStringHandle_t on_DomainRegisterStringW(nvtxDomainHandle_t domain, const wchar_t *wide)
{
    const char *text = WIDE(wide).text;
    return named_handle(PASS_ON(DomainRegisterStringW, own_handle(text), domain, wide), text);
}

static nvtxDomainHandle_t on_DomainCreateA(const char *text)
{
    /* Given its domain, XLA annotates for NVTX instead of for JAX's and TensorFlow's profilers. */
    bool is_xla = text && strcmp(text, XLA_DOMAIN) == 0;
    return named_domain(PASS_ON(DomainCreateA, is_xla ? NULL : own_handle(text), text), text);
}

static nvtxDomainHandle_t on_DomainCreateW(const wchar_t *wide)
{
    const char *text = WIDE(wide).text;
    return named_domain(PASS_ON(DomainCreateW, own_handle(text), wide), text);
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

/* As NVTX would do after a tool has failed. */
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

static int listen(NvtxGetExportTableFunc_t export_table, NvtxInitializeInjectionNvtxFunc_t first)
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

static int listen_with_tool(NvtxGetExportTableFunc_t export_table)
{
    return listen(export_table, LOAD(tool_entry_point));
}

__attribute__((visibility("default"))) int
InitializeInjectionNvtx2(NvtxGetExportTableFunc_t export_table)
{
    return process_records_ranges() ? listen(export_table, NULL) : 0;
}

void *nvtx_stand_before(void *entry_point)
{
    /* We keep the functions of one tool. A second one, which is rare, goes unheard. */
    NvtxInitializeInjectionNvtxFunc_t first = NULL;
    if (entry_point == InitializeInjectionNvtx2 || !process_records_ranges() ||
        (!__atomic_compare_exchange_n(&tool_entry_point, &first, entry_point, false,
                                      __ATOMIC_RELAXED, __ATOMIC_RELAXED) &&
         first != entry_point))
        return entry_point;
    /* guard: listen-beside-tool */
    return listen_with_tool;
}
