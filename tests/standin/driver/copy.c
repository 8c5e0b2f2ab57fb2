/* Copies and memsets. A captured one is accepted and does nothing. Any device memory serves as an
 * array. */
#include "driver.h"

/* NOLINTBEGIN(performance-no-int-to-ptr, bugprone-macro-parentheses) */
/* NOLINTBEGIN(readability-non-const-parameter) */

#define AT(address) ((char *)(uintptr_t)(address))
#define UNWRAP(...) __VA_ARGS__

static CUmemorytype type_of(const void *address)
{
    CUmemorytype type = 0;
    cuPointerGetAttributes(1, &(CUpointer_attribute){CU_POINTER_ATTRIBUTE_MEMORY_TYPE},
                           &(void *){&type}, (uintptr_t)address);
    return type;
}

static CUresult copy(CUstream stream, void *to, const void *from, size_t size)
{
    TRY(stream_admit(&stream));
    REQUIRE(to && from, CUDA_ERROR_INVALID_VALUE);
    if (!stream->capture)
        memmove(to, from, size);
    if (!stream->capture && observer)
        observer->copied((struct observed_memcpy){type_of(from), type_of(to), size});
    return CUDA_SUCCESS;
}

static CUresult copy_and_wait(CUstream stream, void *to, const void *from, size_t size)
{
    TRY(copy(stream, to, from, size));
    TRY(device_wait());
    CUcontext context;
    TRY(stream_resolve(&stream, &context));
    return context_reach(context, stream->will_fault);
}

static CUresult copy_peer(CUstream stream, CUdeviceptr to, CUcontext to_context, CUdeviceptr from,
                          CUcontext from_context, size_t size)
{
    REQUIRE(handle_is(to_context, CONTEXT) && handle_is(from_context, CONTEXT),
            CUDA_ERROR_INVALID_CONTEXT);
    return copy(stream, AT(to), AT(from), size);
}

/* Checked, but no bytes move. */
static CUresult copy_box(CUstream stream, CUmemorytype to, CUmemorytype from)
{
    TRY(stream_admit(&stream));
    return to && from ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

static CUresult fill(CUstream stream, CUdeviceptr to, size_t pitch, const void *value, size_t unit,
                     size_t width, size_t height)
{
    TRY(stream_admit(&stream));
    REQUIRE(to && to % unit == 0, CUDA_ERROR_INVALID_VALUE);
    for (size_t row = 0; row < height && !stream->capture; row++)
        for (size_t i = 0; i < width; i++)
            memcpy(AT(to) + row * pitch + i * unit, value, unit);
    return CUDA_SUCCESS;
}

/* clang-format off */

/* Each defines a function and its per-thread form. `work` finds its stream in `stream`. */
#define BLOCKING(name, parameters, work) \
    API name parameters { CUstream stream = NULL; return work; } \
    API name##_ptds parameters { CUstream stream = CU_STREAM_PER_THREAD; return work; }
#define IN_STREAM(name, parameters, work) \
    API name(UNWRAP parameters, CUstream stream) { return work; } \
    API name##_ptsz(UNWRAP parameters, CUstream stream) { stream = per_thread(stream); return work; }
#define BOTH(name, version, parameters, work) \
    BLOCKING(name##version, parameters, work) IN_STREAM(name##Async##version, parameters, work)

#define BOX(p) (p ? copy_box(stream, p->dstMemoryType, p->srcMemoryType) : CUDA_ERROR_INVALID_VALUE)

BOTH(cuMemcpy, , (CUdeviceptr to, CUdeviceptr from, size_t size), copy(stream, AT(to), AT(from), size))
BOTH(cuMemcpyHtoD, _v2, (CUdeviceptr to, const void *from, size_t size), copy(stream, AT(to), from, size))
BOTH(cuMemcpyDtoD, _v2, (CUdeviceptr to, CUdeviceptr from, size_t size), copy(stream, AT(to), AT(from), size))
BLOCKING(cuMemcpyDtoH_v2, (void *to, CUdeviceptr from, size_t size), copy_and_wait(stream, to, AT(from), size))
IN_STREAM(cuMemcpyDtoHAsync_v2, (void *to, CUdeviceptr from, size_t size), copy(stream, to, AT(from), size))
BOTH(cuMemcpyHtoA, _v2, (CUarray to, size_t offset, const void *from, size_t size),
     copy(stream, AT(to) + offset, from, size))
BOTH(cuMemcpyAtoH, _v2, (void *to, CUarray from, size_t offset, size_t size),
     copy(stream, to, AT(from) + offset, size))
BLOCKING(cuMemcpyDtoA_v2, (CUarray to, size_t offset, CUdeviceptr from, size_t size),
         copy(stream, AT(to) + offset, AT(from), size))
BLOCKING(cuMemcpyAtoD_v2, (CUdeviceptr to, CUarray from, size_t offset, size_t size),
         copy(stream, AT(to), AT(from) + offset, size))
BLOCKING(cuMemcpyAtoA_v2, (CUarray to, size_t to_offset, CUarray from, size_t offset, size_t size),
         copy(stream, AT(to) + to_offset, AT(from) + offset, size))
BOTH(cuMemcpyPeer, , (CUdeviceptr to, CUcontext there, CUdeviceptr from, CUcontext here, size_t size),
     copy_peer(stream, to, there, from, here, size))
BOTH(cuMemcpy2D, _v2, (const CUDA_MEMCPY2D *box), BOX(box))
BLOCKING(cuMemcpy2DUnaligned_v2, (const CUDA_MEMCPY2D *box), BOX(box))
BOTH(cuMemcpy3D, _v2, (const CUDA_MEMCPY3D *box), BOX(box))
BOTH(cuMemcpy3DPeer, , (const CUDA_MEMCPY3D_PEER *box), BOX(box))

#define MEMSETS(bits, type) \
    BLOCKING(cuMemsetD##bits##_v2, (CUdeviceptr to, type value, size_t count), \
             fill(stream, to, 0, &value, sizeof value, count, 1)) \
    IN_STREAM(cuMemsetD##bits##Async, (CUdeviceptr to, type value, size_t count), \
              fill(stream, to, 0, &value, sizeof value, count, 1)) \
    BLOCKING(cuMemsetD2D##bits##_v2, (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height), \
             fill(stream, to, pitch, &value, sizeof value, width, height)) \
    IN_STREAM(cuMemsetD2D##bits##Async, (CUdeviceptr to, size_t pitch, type value, size_t width, size_t height), \
              fill(stream, to, pitch, &value, sizeof value, width, height))

MEMSETS(8, unsigned char)
MEMSETS(16, unsigned short)
MEMSETS(32, unsigned)

#if DRIVER_VERSION >= 12080
#if CUDA_VERSION < 12080
typedef struct CUmemcpyAttributes_st CUmemcpyAttributes;
#endif

#define BATCH_PARAMS \
    CUdeviceptr *to, CUdeviceptr *from, size_t *sizes, size_t count, \
    CUmemcpyAttributes *attributes, size_t *starts, size_t attribute_count
#define BATCH_ARGS to, from, sizes, count, attributes, starts, attribute_count

static CUresult copy_batch(CUstream stream, BATCH_PARAMS, size_t *culprit)
{
    REQUIRE(stream && count && attributes && starts && attribute_count, CUDA_ERROR_INVALID_VALUE);
    for (size_t i = 0; i < count; i++)
        TRY(copy(stream, AT(to[i]), AT(from[i]), sizes[i]));
    if (culprit)
        *culprit = SIZE_MAX;
    return CUDA_SUCCESS;
}

IN_STREAM(cuMemcpyBatchAsync, (BATCH_PARAMS, size_t *culprit), copy_batch(stream, BATCH_ARGS, culprit))
#endif
#if DRIVER_VERSION >= 13000
IN_STREAM(cuMemcpyBatchAsync_v2, (BATCH_PARAMS), copy_batch(stream, BATCH_ARGS, NULL))
#endif

#if DRIVER_VERSION >= 13050 && CUDA_VERSION >= 13050
/* An array here is the address of its description. */
API cuArray3DGetDescriptor_v2(CUDA_ARRAY3D_DESCRIPTOR *form, CUarray array)
{
    REQUIRE(form && array, CUDA_ERROR_INVALID_VALUE);
    memcpy(form, array, sizeof *form);
    return CUDA_SUCCESS;
}

static CUresult copy_boxes(CUstream stream, size_t count, CUDA_MEMCPY3D_BATCH_OP *list, unsigned long long flags)
{
    REQUIRE(count && list && !flags, CUDA_ERROR_INVALID_VALUE);
    for (size_t i = 0; i < count; i++)
        REQUIRE(list[i].src.type && list[i].dst.type && list[i].srcAccessOrder && list[i].extent.width &&
                list[i].extent.height && list[i].extent.depth, CUDA_ERROR_INVALID_VALUE);
    return stream_admit(&stream);
}

IN_STREAM(cuMemcpyWithAttributesAsync, (CUdeviceptr to, CUdeviceptr from, size_t size, CUmemcpyAttributes *attributes),
          attributes ? copy(stream, AT(to), AT(from), size) : CUDA_ERROR_INVALID_VALUE)
IN_STREAM(cuMemcpy3DWithAttributesAsync, (CUDA_MEMCPY3D_BATCH_OP *box, unsigned long long flags),
          copy_boxes(stream, 1, box, flags))
IN_STREAM(cuMemcpy3DBatchAsync, (size_t count, CUDA_MEMCPY3D_BATCH_OP *list, size_t *culprit, unsigned long long flags),
          ((void)culprit, copy_boxes(stream, count, list, flags)))
IN_STREAM(cuMemcpy3DBatchAsync_v2, (size_t count, CUDA_MEMCPY3D_BATCH_OP *list, unsigned long long flags),
          copy_boxes(stream, count, list, flags))
IN_STREAM(cuFabricCpyBatchAsync, (size_t count, CUDA_FABRIC_COPY_BATCH_OP *list, unsigned long long flags),
          stream && count && list && !flags ? stream_admit(&stream) : CUDA_ERROR_INVALID_VALUE)
#endif

/* NOLINTEND(readability-non-const-parameter) */
/* NOLINTEND(performance-no-int-to-ptr, bugprone-macro-parentheses) */
