#include "names/demangle.h"

#include "names/expand.h"
#include "names/mangled.h"

char *names_demangle(const char *symbol)
{
    struct text name = {0};
    const char *mangled = mangled_start(symbol);
    if (!mangled || !expand_mangled(mangled, EXPAND_SIGNATURE, &name))
        text_add(&name, span_of(symbol));
    return text_finish(&name);
}
