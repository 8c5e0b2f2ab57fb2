/* Has the symbols of a CPython, of the version that its argument names, and nonsense behind them.
 */
#include "support.h"

#include <stdint.h>

static const char *version;
static uintptr_t nonsense[64];

EXPORTED char PyCode_Type[8];

EXPORTED const char *Py_GetVersion(void)
{
    return version;
}

EXPORTED int Py_IsInitialized(void)
{
    return 1;
}

EXPORTED void *PyGILState_GetThisThreadState(void)
{
    return nonsense;
}

EXPORTED void *PyInterpreterState_Main(void)
{
    return nonsense;
}

EXPORTED void *PyInterpreterState_ThreadHead(void)
{
    return nonsense;
}

/* A second argument makes the pointers wild; without it they run in a circle. */
int main(int argc, char **argv)
{
    version = argv[1];
    for (size_t i = 0; i < COUNT_OF(nonsense); i++)
        nonsense[i] = argc > 2 ? 0xdead0000 : (uintptr_t)nonsense;
    use_device(0);
    launch(load_function("work"), 3);
    return 0;
}
