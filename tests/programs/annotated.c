/* A program with an NVTX range of its own. */
#include "support.h"

#include <nvtx3/nvToolsExt.h>

int main(void)
{
    use_device(0);
    CUfunction work = load_function("work");
    nvtxRangePushA("step");
    launch(work, 1);
    nvtxRangePop();
    return 0;
}
