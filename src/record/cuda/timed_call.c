/* Times a module load or a compile, and notes who called it. */
#include "record/cuda/timed_call.h"

#include "linker/objects.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/core/timer.h"
#include "record/cuda/thread_calls.h"
#include "record/ranges/annotate.h"
#include "record/stacks/stack.h"

struct timed_call timed_call_begin(enum call_family family, const char *name, const char *range,
                                   const void *caller)
{
    struct timed_call call = {.caller = caller, .family = family};
    call.in_range = annotate_open(family, range, false);
    if (process_record()) {
        KEEP_CALLER_STATE();
        call.event.context = stack_context(process_setting(SETTING_STACKS) | TRACE_STACKS_PYTHON);
        call.inside = thread_call_enter(
            name, (struct trace_site){LOAD(this_thread.context), call.event.context}, ticks_now());
    }
    call.calls_before = calls_recorded(family);
    call.event.at_ns = clock_ns(CLOCK_REALTIME);
    call.event.ns = clock_ns(CLOCK_MONOTONIC);
    return call;
}

bool timed_call_end(struct timed_call *call, int result)
{
    call->event.ns = clock_ns(CLOCK_MONOTONIC) - call->event.ns;
    thread_call_leave(call->inside, ticks_now());
    call->event.result = result;
    call->event.paused = context_is_paused();
    if (call->in_range)
        annotate_close(call->family);
    timer_check(ticks_now());
    return call_is_innermost(call->family, call->calls_before) && process_record();
}

struct trace_event timed_call_event(const struct timed_call *call)
{
    struct object caller;
    bool found = object_at(call->caller, &caller);
    struct trace_event event = call->event;
    LOCKED();
    event.caller = found ? define_text(caller.path) : 0;
    event.context = context_in_phase(event.context);
    return event;
}
