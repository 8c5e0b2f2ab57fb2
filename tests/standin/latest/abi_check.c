/* Compiles only where the preload's own spelling of newer structures agrees with the headers. */
#include <cuda.h>
#include <stddef.h>

#if CUDA_VERSION >= 13050
#include "copy_lists.h"

#define SAME(ours, theirs) _Static_assert((long)(ours) == (long)(theirs), #ours " is " #theirs)
#define BOX(ours, theirs) \
    SAME(offsetof(struct box_copy, ours), offsetof(CUDA_MEMCPY3D_BATCH_OP, theirs))
#define FABRIC(ours, theirs) \
    SAME(offsetof(struct fabric_copy, ours), offsetof(CUDA_FABRIC_COPY_BATCH_OP, theirs))

SAME(OPERAND_IS_POINTER, CU_MEMCPY_OPERAND_TYPE_POINTER);
SAME(sizeof(struct box_copy), sizeof(CUDA_MEMCPY3D_BATCH_OP));
BOX(from.pointer, src.op.ptr.ptr);
BOX(from.array, src.op.array.array);
BOX(to.type, dst.type);
BOX(width, extent.width);
BOX(depth, extent.depth);

SAME(OPERAND_IS_POINTER, CU_FABRIC_COPY_OPERAND_TYPE_POINTER);
SAME(sizeof(struct fabric_copy), sizeof(CUDA_FABRIC_COPY_BATCH_OP));
FABRIC(from.pointer, src.op.ptr.ptr);
FABRIC(to.type, dst.type);
FABRIC(size, size);
#endif
