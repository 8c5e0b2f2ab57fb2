// A program with nested NVTX ranges of its own.
#include "check.cuh"

#include <nvtx3/nvToolsExt.h>

__global__ void predict()
{
}

__global__ void correct()
{
}

int main()
{
    for (int step = 0; step < 10; step++) {
        nvtxRangePushA("step");
        nvtxRangePushA("solve");
        for (int pass = 0; pass < 3; pass++)
            predict<<<1, 1>>>();
        nvtxRangePop();
        correct<<<1, 1>>>();
        nvtxRangePop();
    }
    CHECK(cudaDeviceSynchronize());
}
