#include "names/demangle.h"
#include "names/distinguish.h"
#include "names/label.h"
#include "names/origin.h"
#include <libiberty/demangle.h>
#include <stdlib.h>
#include <string.h>

char *names_demangle(const char *symbol)
{
    char *name = strncmp(symbol, "_Z", 2) ? NULL : cplus_demangle_v3(symbol, DMGL_PARAMS);
    return name ? name : strdup(symbol);
}

char *names_label(const char *symbol)
{
    char *name = strncmp(symbol, "_Z", 2) ? NULL : cplus_demangle_v3(symbol, 0);
    if (name && strlen(name) > NAMES_LABEL_MAX)
        name[NAMES_LABEL_MAX] = 0;
    return name ? name : strdup(symbol);
}

bool names_distinguish(char **labels, const char *const *symbols, size_t count)
{
    return !count || (labels && symbols);
}

const char *names_origin(const char *symbol, const char *library)
{
    (void)library;
    return strncmp(symbol, "cupy_", 5) ? NULL : "cupy";
}

const char *names_library(const char *file_name)
{
    return strncmp(file_name, "libcublas", 9) ? NULL : "cuBLAS";
}

size_t names_prefix_length(const char *symbol, const char **start)
{
    *start = symbol;
    return 0;
}

bool names_tells_nothing(const char *symbol)
{
    return !strcmp(symbol, "kernel");
}
