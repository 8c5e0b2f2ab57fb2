/* --filter: which rows a report shows. */
#include "census/census.h"
#include "names/label.h"

#include <fnmatch.h>

static bool matches(const char *filter, char *text)
{
    bool match = strcasestr(text, filter) ||
                 (strpbrk(filter, "*?") && fnmatch(filter, text, FNM_CASEFOLD) == 0);
    free(text);
    return match;
}

bool census_shows(const struct census *census, struct kernel *kernel)
{
    const char *filter = census->options.filter;
    if (!kernel)
        return !filter;
    if (filter && kernel->match == MATCH_UNTRIED)
        kernel->match = matches(filter, must(strdup(kernel->symbol))) ||
                                matches(filter, must(names_label(kernel->symbol))) ||
                                matches(filter, kernel_full_name(kernel))
                            ? MATCH_YES
                            : MATCH_NO;
    return kernel->match != MATCH_NO;
}

bool event_is_shown(const struct census *census, const struct event *event, const char *name)
{
    const char *filter = census->options.filter;
    bool listed = !filter || (name && strcasestr(name, filter));
    vector_each(kernel, &event->kernels)
        listed = listed || census_shows(census, *kernel);
    return listed && !event->left_out;
}
