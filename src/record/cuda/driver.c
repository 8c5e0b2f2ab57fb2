/* Finds the driver functions that we call, and asks for a context's device. */
#include "record/cuda/driver.h"

#include "linker/symbols.h"

struct driver driver;

void driver_bind(const struct object *library)
{
#define X(field, symbol, parameters) STORE(driver.field, symbols_find_in(library, symbol, NULL));
    DRIVER_QUERIES(X)
    DRIVER_SAMPLING_CALLS(X)
#undef X
}

/* Before CUDA 13 only the current context tells its device. */
int driver_context_device(CUcontext context)
{
    CUcontext current = NULL;
    bool elsewhere = context && ASK(current_context, &current) && context != current;
    if (elsewhere && !(LOAD(driver.pop_context) && ASK(push_context, context)))
        return -1;
    CUdevice device;
    if (!ASK(current_device, &device))
        device = -1;
    if (elsewhere)
        ASK(pop_context, &context);
    return device;
}
