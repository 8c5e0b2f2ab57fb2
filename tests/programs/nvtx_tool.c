/* An NVTX tool for NVTX_INJECTION64_PATH. It prints each push and pop, with its domain, between
 * tabs. */
#include "check.h"

#define NVTX_NO_IMPL
#include <nvtx3/nvToolsExt.h>

/* A handle to a domain or a registered string is the text itself. */

static void *keep(const char *text)
{
    return strdup(text);
}

static void *register_string(const char *domain, const char *text)
{
    (void)domain;
    return keep(text);
}

static int push_in(const char *domain, const nvtxEventAttributes_t *event)
{
    int registered = event->messageType == NVTX_MESSAGE_TYPE_REGISTERED;
    printf("push\t%s\t%s\t%s\n", domain ? domain : "", registered ? "registered" : "plain",
           event->message.ascii);
    return 0;
}

static int pop_in(const char *domain)
{
    printf("pop\t%s\n", domain ? domain : "");
    return 0;
}

static int push(const char *text)
{
    return push_in(NULL, &(nvtxEventAttributes_t){.message.ascii = text});
}

static int pop(void)
{
    return pop_in(NULL);
}

EXPORTED int InitializeInjectionNvtx2(NvtxGetExportTableFunc_t get_table)
{
    const NvtxExportTableCallbacks *callbacks = get_table(NVTX_ETID_CALLBACKS);
    NvtxFunctionTable table;
    unsigned size;
    ASSERT(callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE, &table, &size));
    *table[NVTX_CBID_CORE_RangePushA] = (NvtxFunctionPointer)push;
    *table[NVTX_CBID_CORE_RangePop] = (NvtxFunctionPointer)pop;
    ASSERT(callbacks->GetModuleFunctionTable(NVTX_CB_MODULE_CORE2, &table, &size));
    *table[NVTX_CBID_CORE2_DomainCreateA] = (NvtxFunctionPointer)keep;
    *table[NVTX_CBID_CORE2_DomainRegisterStringA] = (NvtxFunctionPointer)register_string;
    *table[NVTX_CBID_CORE2_DomainRangePushEx] = (NvtxFunctionPointer)push_in;
    *table[NVTX_CBID_CORE2_DomainRangePop] = (NvtxFunctionPointer)pop_in;
    return 1;
}
