/* Another interposer, built twice. Each layer prints its name and passes the call on. */
#include "check.h"

#include <dlfcn.h>

EXPORTED void descend(void)
{
    static int depth;
    EXPECT(++depth, 1);
    puts(LAYER);
    void (*next)(void) = dlsym(RTLD_NEXT, "descend");
    if (next)
        next();
}

/* In a plugin, RTLD_DEFAULT takes in the plugin's own scope. */
EXPORTED void find_self(void)
{
    ASSERT(dlsym(RTLD_DEFAULT, "find_self"));
    puts(LAYER);
}

/* Only this library's run path leads to the private one. */
EXPORTED void open_private(void)
{
    ASSERT(dlopen("libprivate.so", RTLD_NOW));
    puts(LAYER);
}
