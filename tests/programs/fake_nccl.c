/* Makes the NVTX calls that NCCL 2.28 makes, with the same schemas, and does nothing else. */
#include "check.h"

#include <nvtx3/nvToolsExt.h>
#include <stddef.h>

/* An old NVTX must not meet a newer one's extension further down the include path. */
#if defined(NVTX_NULLPTR) && __has_include(<nvtx3/nvToolsExtPayload.h>)
#include <nvtx3/nvToolsExtPayload.h>
#endif
#ifdef NVTX3EXT_CBID_nvtxRangePopPayload

struct membership {
    uint64_t id;
    int size, rank, device;
};

struct split {
    uint64_t id, parent;
    int size, rank, device;
};

struct transfer {
    uint64_t id;
    size_t bytes;
};

#define ENTRY(owner, member, kind, title)                        \
    {                                                            \
        .type = NVTX_PAYLOAD_ENTRY_TYPE_##kind, .name = (title), \
        .offset = offsetof(struct owner, member)                 \
    }
#define ID(owner) ENTRY(owner, id, UINT64, "NCCL communicator ID")
#define PLACE(owner)                                                          \
    ENTRY(owner, size, INT, "No. of ranks"), ENTRY(owner, rank, INT, "Rank"), \
        ENTRY(owner, device, INT, "CUDA device")

enum schema {
    MEMBERSHIP,
    ALL_DEVICES,
    SPLIT,
    TRANSFER,
    OLD_TRANSFER,
    SCHEMAS
};

static const nvtxPayloadSchemaEntry_t schemas[SCHEMAS][6] = {
    [MEMBERSHIP] = {ID(membership), PLACE(membership)},
    [ALL_DEVICES] = {ID(membership), ENTRY(membership, size, INT, "No. of devices")},
    [SPLIT] = {ID(split), ENTRY(split, parent, UINT64, "Parent NCCL communicator ID"),
               PLACE(split)},
    [TRANSFER] = {ID(transfer), ENTRY(transfer, bytes, SIZE, "Message size [bytes]")},
    [OLD_TRANSFER] = {{.type = NVTX_PAYLOAD_ENTRY_TYPE_SIZE, .name = "Bytes"}},
};

static void call(const char *name, enum schema schema, const void *bytes, size_t size, int at_pop)
{
    static nvtxDomainHandle_t domain;
    static int is_registered[SCHEMAS];
    domain = domain ? domain : nvtxDomainCreateA("NCCL");
    nvtxPayloadData_t payload = {(1 << 24) + schema, size, bytes};
    /* The mask has the type, the entries, their number, the size and the id. */
    nvtxPayloadSchemaAttr_t attributes = {.fieldMask = 0x174,
                                          .type = NVTX_PAYLOAD_SCHEMA_TYPE_STATIC,
                                          .entries = schemas[schema],
                                          .payloadStaticSize = size,
                                          .schemaId = payload.schemaId};
    while (attributes.entries[attributes.numEntries].name)
        attributes.numEntries++;
    if (!is_registered[schema])
        nvtxPayloadSchemaRegister(domain, &attributes);
    is_registered[schema] = 1;

    nvtxEventAttributes_t event = {.version = NVTX_VERSION,
                                   .size = sizeof event,
                                   .messageType = NVTX_MESSAGE_TYPE_REGISTERED,
                                   .message.registered = nvtxDomainRegisterStringA(domain, name)};
    if (!at_pop) {
        event.payloadType = NVTX_PAYLOAD_TYPE_EXT;
        event.reserved0 = 1;
        event.payload.ullValue = (uintptr_t)&payload;
    }
    nvtxDomainRangePushEx(domain, &event);
    if (at_pop)
        nvtxRangePopPayload(domain, &payload, 1);
    else
        nvtxDomainRangePop(domain);
}

EXPORTED void fake_membership(const char *name, uint64_t id, int rank, int size, int device)
{
    const struct membership membership = {id, size, rank, device};
    const struct split split = {id, 1, size, rank, device};
    if (strcmp(name, "ncclCommSplit") == 0)
        call(name, SPLIT, &split, sizeof split, 1);
    else
        call(name, strcmp(name, "ncclCommInitAll") == 0 ? ALL_DEVICES : MEMBERSHIP, &membership,
             sizeof membership, strcmp(name, "ncclCommDestroy") != 0);
}

/* The payload lacks its last `cut` bytes. */
EXPORTED void fake_cut_transfer(const char *name, uint64_t id, size_t bytes, size_t cut)
{
    const struct transfer transfer = {id, bytes};
    call(name, TRANSFER, &transfer, sizeof transfer - cut, 0);
}

EXPORTED void fake_transfer(const char *name, uint64_t id, size_t bytes)
{
    fake_cut_transfer(name, id, bytes, 0);
}

/* Before NCCL 2.25, a payload did not name its communicator. */
EXPORTED void fake_old_transfer(const char *name, size_t bytes)
{
    call(name, OLD_TRANSFER, &bytes, sizeof bytes, 0);
}
#endif
