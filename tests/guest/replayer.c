/* A plugin, or with EDITION the copy of the runtime that it brings along. */
#include "check.h"

EXPORTED int cudaGraphLaunch(void *graph, void *stream);

#ifdef EDITION
/* One edition's function must not lie where the other's did. */
EXPORTED const char padding[EDITION << 14] = {1};

int cudaGraphLaunch(void *graph, void *stream)
{
    return graph || stream ? 0 : EDITION;
}
#else
EXPORTED void replay(void)
{
    printf("%d\n", cudaGraphLaunch(NULL, NULL));
}
#endif
