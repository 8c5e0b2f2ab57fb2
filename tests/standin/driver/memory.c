/* Implements the allocation functions. Device memory is CPU memory that is marked as such. */
#include "driver.h"

enum {
    PITCH = 512,
    CONTEXT_BYTES = 300 << 20 /* in use with no allocation */
};

struct allocation {
    char *start;
    size_t size;
    CUmemorytype type;
    unsigned uses; /* its address or handles, and its mappings */
};

struct mapping {
    CUdeviceptr address;
    size_t size;
    struct allocation *allocation;
};

static struct list allocations, mappings;
static size_t used_bytes = CONTEXT_BYTES;

/* All devices share STANDIN_MEMORY_MIB. */
static size_t total_bytes(void)
{
    static size_t bytes;
    const char *mib = bytes ? NULL : getenv("STANDIN_MEMORY_MIB") ?: "81920";
    return mib ? bytes = strtoull(mib, NULL, 10) << 20 : bytes;
}

API cuMemGetInfo_v2(size_t *free_bytes, size_t *total)
{
    ENTER();
    TRY(context_check());
    *total = total_bytes();
    *free_bytes = *total - used_bytes;
    return CUDA_SUCCESS;
}

/* `result` points to a pointer, a device pointer or a handle, which are all of one size. */
static CUresult allocate(void *result, size_t size, CUmemorytype type)
{
    ENTER();
    TRY(context_check());
    REQUIRE(result && size, CUDA_ERROR_INVALID_VALUE);
    size_t on_device = type == CU_MEMORYTYPE_DEVICE ? size : 0;
    char *start = on_device <= total_bytes() - used_bytes ? calloc(1, size) : NULL;
    REQUIRE(start, CUDA_ERROR_OUT_OF_MEMORY);
    struct allocation *allocation = resize(NULL, 1, sizeof *allocation);
    *allocation = (struct allocation){start, size, type, 1};
    used_bytes += on_device;
    list_append(&allocations, allocation);
    memcpy(result, (void *)&start, sizeof start);
    return CUDA_SUCCESS;
}

static struct allocation *holder_of(CUdeviceptr address)
{
    for (size_t i = allocations.count; i-- > 0;) {
        struct allocation *allocation = allocations.items[i];
        if (address - (uintptr_t)allocation->start < allocation->size)
            return allocation;
    }
    return NULL;
}

static void drop_use(struct allocation *allocation)
{
    if (--allocation->uses)
        return;
    used_bytes -= allocation->type == CU_MEMORYTYPE_DEVICE ? allocation->size : 0;
    list_remove(&allocations, allocation);
    free(allocation->start);
    free(allocation);
}

static CUresult release(CUdeviceptr address, CUmemorytype type)
{
    ENTER();
    TRY(context_check());
    REQUIRE(address, CUDA_SUCCESS);
    struct allocation *allocation = holder_of(address);
    REQUIRE(allocation && (uintptr_t)allocation->start == address && allocation->type == type,
            CUDA_ERROR_INVALID_VALUE);
    drop_use(allocation);
    return CUDA_SUCCESS;
}

/* Any address will do, and nothing can be read there. */
API cuMemMap(CUdeviceptr address, size_t size, size_t offset, CUmemGenericAllocationHandle handle,
             unsigned long long flags)
{
    ENTER();
    struct allocation *allocation = holder_of(handle);
    REQUIRE(allocation && size == allocation->size && !offset && !flags, CUDA_ERROR_INVALID_VALUE);
    struct mapping *mapping = resize(NULL, 1, sizeof *mapping);
    *mapping = (struct mapping){address, size, allocation};
    allocation->uses++;
    list_append(&mappings, mapping);
    return CUDA_SUCCESS;
}

API cuMemUnmap(CUdeviceptr address, size_t size)
{
    ENTER();
    size_t before = mappings.count;
    for (size_t i = mappings.count; i-- > 0;) {
        struct mapping *mapping = mappings.items[i];
        if (mapping->address - address < size) {
            list_remove(&mappings, mapping);
            drop_use(mapping->allocation);
            free(mapping);
        }
    }
    return mappings.count < before ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

API cuMemRetainAllocationHandle(CUmemGenericAllocationHandle *handle, void *address)
{
    ENTER();
    for (size_t i = 0; i < mappings.count; i++) {
        struct mapping *mapping = mappings.items[i];
        if ((uintptr_t)address - mapping->address < mapping->size) {
            mapping->allocation->uses++;
            *handle = (uintptr_t)mapping->allocation->start;
            return CUDA_SUCCESS;
        }
    }
    return CUDA_ERROR_INVALID_VALUE;
}

/* Memory that the driver does not know is no error here, and has the type 0. */
API cuPointerGetAttributes(unsigned count, CUpointer_attribute *attributes, void **data,
                           CUdeviceptr address)
{
    ENTER();
    const struct allocation *allocation = holder_of(address);
    for (unsigned i = 0; i < count; i++) {
        REQUIRE(attributes[i] == CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CUDA_ERROR_INVALID_VALUE);
        *(unsigned *)data[i] = allocation ? allocation->type : 0;
    }
    return CUDA_SUCCESS;
}

API cuMemAlloc_v2(CUdeviceptr *address, size_t size)
{
    return allocate(address, size, CU_MEMORYTYPE_DEVICE);
}

API cuMemAllocPitch_v2(CUdeviceptr *address, size_t *pitch, size_t width, size_t height,
                       unsigned element)
{
    REQUIRE(pitch && (element == 4 || element == 8 || element == 16), CUDA_ERROR_INVALID_VALUE);
    *pitch = (width + PITCH - 1) / PITCH * PITCH;
    return allocate(address, *pitch * height, CU_MEMORYTYPE_DEVICE);
}

API cuMemAllocManaged(CUdeviceptr *address, size_t size, unsigned flags)
{
    REQUIRE(flags, CUDA_ERROR_INVALID_VALUE);
    return allocate(address, size, CU_MEMORYTYPE_DEVICE);
}

API cuMemCreate(CUmemGenericAllocationHandle *handle, size_t size,
                const CUmemAllocationProp *properties, unsigned long long flags)
{
    REQUIRE(properties && !flags, CUDA_ERROR_INVALID_VALUE);
    return allocate(handle, size, CU_MEMORYTYPE_DEVICE);
}

API cuMemAllocHost_v2(void **address, size_t size)
{
    return allocate((void *)address, size, CU_MEMORYTYPE_HOST);
}

API cuMemHostAlloc(void **address, size_t size, unsigned flags)
{
    (void)flags;
    return cuMemAllocHost_v2(address, size);
}

API cuMemFree_v2(CUdeviceptr address)
{
    return release(address, CU_MEMORYTYPE_DEVICE);
}

API cuMemRelease(CUmemGenericAllocationHandle handle)
{
    return release(handle, CU_MEMORYTYPE_DEVICE);
}

API cuMemFreeHost(void *address)
{
    return release((uintptr_t)address, CU_MEMORYTYPE_HOST);
}

/* A captured allocation has its address at once, as in the real driver. */
API cuMemAllocAsync(CUdeviceptr *address, size_t size, CUstream stream)
{
    TRY(stream_admit(&stream));
    return cuMemAlloc_v2(address, size);
}

API cuMemAllocAsync_ptsz(CUdeviceptr *address, size_t size, CUstream stream)
{
    return cuMemAllocAsync(address, size, per_thread(stream));
}

API cuMemAllocFromPoolAsync(CUdeviceptr *address, size_t size, CUmemoryPool pool, CUstream stream)
{
    REQUIRE(pool, CUDA_ERROR_INVALID_VALUE);
    return cuMemAllocAsync(address, size, stream);
}

API cuMemAllocFromPoolAsync_ptsz(CUdeviceptr *address, size_t size, CUmemoryPool pool,
                                 CUstream stream)
{
    return cuMemAllocFromPoolAsync(address, size, pool, per_thread(stream));
}

API cuMemFreeAsync(CUdeviceptr address, CUstream stream)
{
    TRY(stream_admit(&stream));
    return stream->capture ? CUDA_SUCCESS : cuMemFree_v2(address);
}

API cuMemFreeAsync_ptsz(CUdeviceptr address, CUstream stream)
{
    return cuMemFreeAsync(address, per_thread(stream));
}
