/* A library that holds code and loads it. Tests build it under the names of real ones. */
#include "support.h"

EXPORTED void launch_held(void)
{
    static const struct fatbin fatbin = FATBIN(ENTRY("held"));
    CUmodule module;
    OK(cuModuleLoadData(&module, &fatbin));
    launch(function_in(module, "held"), 1);
}

EXPORTED void launch_given(const void *image, const char *name)
{
    CUmodule module;
    OK(cuModuleLoadData(&module, image));
    launch(function_in(module, name), 1);
}
