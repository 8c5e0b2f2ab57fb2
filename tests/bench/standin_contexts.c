/* Timers that standin_contexts.py calls from below a number of Python frames. */
#include "rig.h"

#include <nvtx3/nvToolsExt.h>

#define EXPORTED __attribute__((visibility("default")))

static struct entries arms[ARMS];
static CUfunction kernel;

EXPORTED void prepare(void)
{
    rig_enter_context();
    rig_find_entries("linked", arms);
    kernel = rig_empty_kernel(0);
}

/* Nanoseconds a launch, below `frames` more native frames. */
// NOLINTNEXTLINE(misc-no-recursion)
EXPORTED __attribute__((noinline)) double time_launches(enum arm arm, int batch, int frames)
{
    if (frames) {
        volatile double kept = time_launches(arm, batch, frames - 1); /* or it would be a jump */
        return kept;
    }
    double start = rig_now_ns();
    for (int i = 0; i < batch; i++)
        CHECK(arms[arm].launch(kernel, 1, 1, 1, 32, 1, 1, 0, NULL, NULL, NULL));
    return (rig_now_ns() - start) / batch;
}

/* Nanoseconds for a push and its pop. */
EXPORTED double time_ranges(int batch)
{
    static const char *const names[] = {"layer1.0.conv1", "layer1.0.bn1", "layer1.0.relu", "fc"};
    double start = rig_now_ns();
    for (int i = 0; i < batch; i++) {
        nvtxRangePushA(names[i % 4]);
        nvtxRangePop();
    }
    return (rig_now_ns() - start) / batch;
}
