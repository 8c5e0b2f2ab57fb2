/* An NVTX tool that fills only a few slots, and prints what reaches them. With TOOL_FAILS it then
 * says that it has failed. */
#include "check.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

static int push(const char *text)
{
    printf("push %s\n", text ? text : "");
    return 41;
}

static int push_event(const nvtxEventAttributes_t *event)
{
    if (event && event->messageType == NVTX_MESSAGE_TYPE_REGISTERED)
        printf("registered %p\n", (void *)event->message.registered);
    return 0;
}

static nvtxRangeId_t start(void)
{
    return 0;
}

/* kprof has no interest in this slot. */
static void name_thread(void)
{
    puts("named");
}

EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    unsigned size;
    ASSERT(callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size));
    *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE_RangePushEx] = (NvtxFunctionPointer)push_event;
    *table[NVTX_CBID_CORE_RangeStartA] = (NvtxFunctionPointer)start;
    *table[NVTX_CBID_CORE_RangeStartW] = (NvtxFunctionPointer)start;
    *table[NVTX_CBID_CORE_NameOsThreadA] = name_thread;
    return !getenv("TOOL_FAILS");
}

/* An old NVTX must not meet a newer one's extension further down the include path. */
#if defined(NVTX_NULLPTR) && __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif
#ifdef NVTX3EXT_CBID_nvtxRangePopPayload
#define NVTX_EXT_TYPES_GUARD
#include <nvtx3/nvtxDetail/nvtxExtTypes.h>

static uint64_t register_schema(void)
{
    return 77;
}

static int pop_payload(void)
{
    return puts("pop with payload");
}

EXPORTED int InitializeInjectionNvtxExtension(nvtxExtModuleInfo_t *extension)
{
    intptr_t *slots = extension->segments->functionSlots;
    slots[NVTX3EXT_CBID_nvtxPayloadSchemaRegister] = (intptr_t)register_schema;
    slots[NVTX3EXT_CBID_nvtxRangePopPayload] = (intptr_t)pop_payload;
    return 1;
}
#endif
