#include "diff/since.h"

#include "census/compare/subtract.h"
#include "commands.h"
#include "diff/saved.h"

static void subtract(struct census *census, struct census *earlier, const char *path)
{
    if (processes_in_common(earlier, census) < earlier->processes.count)
        FAIL("--since %s: holds processes that this run does not", path);
    if (census->since)
        FAIL("--since %s: %s was subtracted from that run already", path, census->since);
    saved_check_scope(earlier, path, &census->options);
    const char *excess = census_subtract(census, earlier, path);
    if (excess)
        FAIL("--since %s: counts more of '%s' than the run does; it must be the earlier of the "
             "two, and have the same options",
             path, excess);
}

void subtract_saved(const path_list *reports, struct census *censuses, size_t count)
{
    vector_each(path, reports) {
        struct census earlier;
        saved_read(&earlier, *path, &censuses->options, true);
        if (earlier.since)
            FAIL("--since %s: is itself a difference; save it without --since", *path);
        bool is_used = false;
        for (size_t i = 0; i < count; i++) {
            if (processes_in_common(&earlier, &censuses[i])) {
                subtract(&censuses[i], &earlier, *path);
                is_used = true;
            }
        }
        if (!is_used)
            FAIL("--since %s: is a report of another run", *path);
        census_free(&earlier);
    }
}
