#include "export.h"

const char *export_html(const struct export *export)
{
    (void)export;
    return "not written yet";
}
