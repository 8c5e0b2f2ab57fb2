/* Implements the allocation functions. Device memory is CPU memory that is marked as such. */
#include "driver.h"

enum {
    PITCH = 512
};

struct allocation {
    char *start;
    size_t size;
    CUmemorytype type;
};

static struct list allocations;

/* `result` points to a pointer, a device pointer or a handle, which are all of one size. */
static CUresult allocate(void *result, size_t size, CUmemorytype type)
{
    ENTER();
    TRY(context_check());
    REQUIRE(result && size, CUDA_ERROR_INVALID_VALUE);
    char *start = calloc(1, size);
    REQUIRE(start, CUDA_ERROR_OUT_OF_MEMORY);
    struct allocation *allocation = resize(NULL, 1, sizeof *allocation);
    *allocation = (struct allocation){start, size, type};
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

static CUresult release(CUdeviceptr address, CUmemorytype type)
{
    ENTER();
    TRY(context_check());
    REQUIRE(address, CUDA_SUCCESS);
    struct allocation *allocation = holder_of(address);
    REQUIRE(allocation && (uintptr_t)allocation->start == address && allocation->type == type,
            CUDA_ERROR_INVALID_VALUE);
    list_remove(&allocations, allocation);
    free(allocation->start);
    free(allocation);
    return CUDA_SUCCESS;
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
