/* Copies a result out of NVRTC or nvJitLink. */
#include "fetch.h"

#include "linker/symbols.h"

#include <stdio.h>
#include <stdlib.h>

struct fetched fetch(const void *real, void *handle, const char *prefix, const char *what,
                     const char *suffix)
{
    char name[64];
    snprintf(name, sizeof name, "%s%sSize%s", prefix, what, suffix);
    int (*get_size)(void *, size_t *) = symbols_find_beside(real, name);
    size_t size = 0;
    if (!get_size || get_size(handle, &size) != 0 || size <= 1)
        return (struct fetched){0};

    snprintf(name, sizeof name, "%s%s%s", prefix, what, suffix);
    int (*get)(void *, void *) = symbols_find_beside(real, name);
    char *bytes = malloc(size + 1);
    if (!get || !bytes || get(handle, bytes) != 0) {
        free(bytes);
        return (struct fetched){0};
    }
    bytes[size] = '\0';
    return (struct fetched){bytes, size};
}
