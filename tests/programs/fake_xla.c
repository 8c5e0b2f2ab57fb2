/* Makes the NVTX calls that XLA makes around a module and its thunks, and does nothing else. */
#include <nvtx3/nvToolsExt.h>
#include <stddef.h>

/* An old NVTX must not meet a newer one's extension further down the include path. */
#if defined(NVTX_NULLPTR) && __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif
#ifdef NVTX3EXT_CBID_nvtxRangePopPayload

#pragma GCC visibility push(default)

struct instruction {
    nvtxStringHandle_t hlo, locations;
};

nvtxDomainHandle_t xla_domain(void)
{
    static nvtxDomainHandle_t domain;
    return domain = domain ? domain : nvtxDomainCreateA("TSL");
}

static uint64_t register_schema(void)
{
    enum {
        HANDLE = NVTX_PAYLOAD_ENTRY_TYPE_NVTX_REGISTERED_STRING_HANDLE
    };
    const nvtxPayloadSchemaEntry_t entries[] = {
        {.type = HANDLE, .name = "HLO"},
        {.type = HANDLE,
         .name = "Source locations",
         .offset = offsetof(struct instruction, locations)}};
    const nvtxPayloadSchemaAttr_t schema = {
        /* These are the type, the entries, their number and the size. Their names have changed. */
        .fieldMask = 1 << 2 | 1 << 4 | 1 << 5 | 1 << 6,
        .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
        .entries = entries,
        .numEntries = 2,
        .payloadStaticSize = sizeof(struct instruction)};
    return nvtxPayloadSchemaRegister(xla_domain(), &schema);
}

/* With no `locations`, the payload's address is one that cannot be read. */
void xla_push(const char *title, const char *locations)
{
    static uint64_t schema;
    schema = schema ? schema : register_schema();
    struct instruction instruction = {nvtxDomainRegisterStringA(xla_domain(), "%add = f32[] add()"),
                                      locations ? nvtxDomainRegisterStringA(xla_domain(), locations)
                                                : NULL};
    nvtxPayloadData_t payload = {schema, sizeof instruction, &instruction};
    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = NVTX_EVENT_ATTRIB_STRUCT_SIZE,
                                   .payloadType = NVTX_PAYLOAD_TYPE_EXT,
                                   .reserved0 = 1,
                                   .payload.ullValue = locations ? (uintptr_t)&payload : 8,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered =
                                       nvtxDomainRegisterStringA(xla_domain(), title)};
    nvtxDomainRangePushEx(xla_domain(), &event);
}

void xla_pop(void)
{
    nvtxDomainRangePop(xla_domain());
}

#pragma GCC visibility pop
#endif
