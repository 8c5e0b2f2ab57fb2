/* A library that is no driver, with names that are close to those of one. */
#include "check.h"

EXPORTED int cuLaunchKernelHelper(void)
{
    return 1;
}

EXPORTED int cuLaunchKern(void)
{
    return 2;
}
