/* Chooses the phase: the program's own, or else `profiler` while it asks to be profiled. */
#include "phase.h"

#include "hook.h"
#include "record/core/context.h"
#include "record/core/process.h"

static bool program_has_phase, is_profiling;

static const char *default_phase(void)
{
    return LOAD(is_profiling) ? "profiler" : NULL;
}

void phase_set_by_program(const char *name)
{
    STORE(program_has_phase, name && *name);
    record_phase(name && *name ? name : default_phase());
}

/* One call may pass both the runtime's hook and the driver's. */
static void set_profiling(bool on)
{
    if (!process_setting(SETTING_DISABLE) &&
        __atomic_exchange_n(&is_profiling, on, __ATOMIC_RELAXED) != on && !LOAD(program_has_phase))
        record_phase(default_phase());
}

#define start_profiler_PARAMS ANY_PARAMS
#define start_profiler_ARGS ANY_ARGS
AFTER_SUCCESS(start_profiler, set_profiling(true))

#define stop_profiler_PARAMS ANY_PARAMS
#define stop_profiler_ARGS ANY_ARGS
AFTER_SUCCESS(stop_profiler, set_profiling(false))

#define RUNTIME_HOOK(symbol, handler, since) TOOLKIT_HOOK(symbol, handler, "libcudart")
DRIVER_PROFILER_HOOKS(DRIVER_HOOK)
RUNTIME_PROFILER_HOOKS(RUNTIME_HOOK)
