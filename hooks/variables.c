/* Hooks changes of the environment, since a process may learn its rank after cuInit. Reading the
 * environment later instead could crash while another thread changes it. */
#include "libc.h"
#include "record/core/process.h"

#include <stdlib.h>

DEFINE_NEXT(setenv)
DEFINE_NEXT(putenv)

EXPORTED int setenv(const char *name, const char *value, int replace)
{
    int result = next_setenv()(name, value, replace);
    if (result == 0)
        process_set_variable(name);
    return result;
}

EXPORTED int putenv(char *string)
{
    int result = next_putenv()(string);
    if (result == 0)
        process_set_variable(string);
    return result;
}
