/* What include/kprof.h calls when the preload is there. */
#include "record/context.h"
#include "record/counters.h"
#include "record/define.h"
#include "record/process.h"

#pragma GCC visibility push(default)

void kprof_api_phase(const char *name)
{
    record_phase(name);
}

void kprof_api_pause(int paused)
{
    record_pause(paused);
}

long long kprof_api_launch_count(void)
{
    if (!process_can_record())
        return -1;
    LOCKED();
    return (long long)counters_total();
}

#pragma GCC visibility pop
