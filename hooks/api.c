/* Exports the functions that include/kprof.h and the Python package call. */
#include "phase.h"
#include "record/core/context.h"
#include "record/core/process.h"
#include "record/core/totals.h"

#include <string.h>

#pragma GCC visibility push(default)

void kprof_api_phase(const char *name)
{
    if (!process_setting(SETTING_DISABLE))
        phase_set_by_program(name);
}

void kprof_api_pause(int paused)
{
    record_pause(paused);
}

/* Returns -1 when not recording, or for a word that this version does not know. */
long long kprof_api_count(const char *what)
{
    if (!process_can_record() || !what)
        return -1;
    if (strcmp(what, "paused") == 0)
        return context_is_paused();
    if (strcmp(what, "pauses") == 0)
        return (long long)record_pause_count();
    struct totals totals = totals_so_far(NULL);
    const struct {
        const char *word;
        uint64_t count;
    } counts[] = {
        {"launches", totals.launches},
        {"compiles", totals.compiles},
        {"kernelless compiles", totals.kernelless_compiles},
        {"loads", totals.loads},
        {"exact", totals.exact},
    };
    for (size_t i = 0; i < sizeof counts / sizeof *counts; i++)
        if (strcmp(what, counts[i].word) == 0)
            return (long long)counts[i].count;
    return -1;
}

long long kprof_api_launch_count(void)
{
    return kprof_api_count("launches");
}

/* This is totals_read. Returns 0 on success. */
int kprof_api_read(struct totals_reader **reader, struct totals *totals, totals_visitor *visit)
{
    return process_can_record() && totals_read(reader, totals, visit) ? 0 : -1;
}

/* The package of release 0.1.0 calls this. A symbol may come more than once. */
int kprof_api_each_kernel(totals_visitor *visit)
{
    if (!process_can_record() || !visit)
        return -1;
    totals_so_far(visit);
    return 0;
}

#pragma GCC visibility pop
