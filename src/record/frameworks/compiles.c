/* Records the compiles of torch.compile, Triton and XLA, and the operators in their kernels. */
#include "record/frameworks/compiles.h"

#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"
#include "record/core/timer.h"
#include "record/cuda/compiles.h"
#include "record/cuda/repeats.h"
#include "record/stacks/stack.h"

/* Gives the record that the compile's image belongs to, or 0. */
static trace_ref write_compile(const struct framework_compile *compile, struct trace_event event)
{
    LOCKED();
    record_retry_soon();
    event.context = context_in_phase(event.context);
    struct trace_compile record = {.event = event, .compiler = compile->compiler};
    const struct digest parts[] = {
        digest_of_text(compile->name ?: ""), digest_of_text(compile->reason ?: ""),
        digest_of_text(compile->definition ?: ""), digest_of_number(compile->cache)};
    struct code_call call = {TRACE_COMPILE, digest_of(parts, sizeof parts, 0),
                             2 * compile->compiler, .event = &record.event};
    trace_ref ref = repeats_count(&call);
    bool names_code = !(call.flags & TRACE_REPEATS_ANY_CODE);
    if (!ref) {
        record.program = names_code ? define_text(compile->name) : 0;
        ref = append(TRACE_COMPILE, &record, sizeof record);
        repeats_remember(&call, ref);
        if (ref && names_code) {
            struct trace_framework_compile rest = {ref, define_bulk(compile->reason),
                                                   define_bulk(compile->definition), compile->cache,
                                                   compile->tracing_ns};
            append(TRACE_FRAMEWORK_COMPILE, &rest, sizeof rest);
        }
    }
    return names_code ? ref : 0;
}

void record_framework_compile(const struct framework_compile *compile)
{
    KEEP_CALLER_STATE();
    if (!process_record())
        return;
    struct trace_event event = {.at_ns = clock_ns(CLOCK_REALTIME) - compile->ns,
                                .ns = compile->ns,
                                .context = stack_context(process_setting(SETTING_STACKS)),
                                .result = (int32_t)compile->failed,
                                .paused = context_is_paused()};
    record_output(write_compile(compile, event), compile->image, compile->image_size, true);
    timer_check(ticks_now());
}

void record_fused(const char *symbol, const char *operators)
{
    KEEP_CALLER_STATE();
    if (!process_record())
        return;
    LOCKED();
    struct trace_fused fused = {define_bulk(symbol), define_bulk(operators)};
    if (fused.symbol && fused.operators)
        define(TRACE_FUSED, &fused, sizeof fused);
}
