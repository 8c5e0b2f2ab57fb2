/* Decides which loads and compiles get a record, and counts the others with an earlier one. */
#include "record/cuda/repeats.h"

#include "record/core/budget.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/core/process.h"

enum {
    LOADS_WITH_OWN_KERNELS = 4,
    KEPT_APART = 16,
    KEPT_APART_IN_TIMELINE = 10000
};

/* What is remembered about one piece of code. */
union history {
    struct {
        uint32_t records;
        trace_ref for_kernels;
    };
    uint64_t number;
};

static uint32_t records_of_kind[2];

static uint32_t *all_records(const struct code_call *call)
{
    return &records_of_kind[call->kind == TRACE_LOAD];
}

void repeats_after_fork(void)
{
    records_of_kind[0] = records_of_kind[1] = 0;
}

static union history history_of(struct digest code)
{
    return (union history){.number = memo_get(MEMO_HISTORY_OF_CODE, &code, sizeof code)};
}

static bool is_frequent(struct digest code)
{
    static struct budget late_code = {.step = TRACE_MOST_CODE_RECORDS / 4};
    return budget_admits_after(&late_code, code, 1);
}

static struct digest key_of(const struct code_call *call)
{
    const struct trace_event *event = call->event;
    struct digest code = call->flags & TRACE_REPEATS_ANY_CODE ? (struct digest){0} : call->code;
    const uint64_t words[] = {
        code.low,      code.high,      call->how,     call->flags,
        event->caller, event->context, event->paused, (uint32_t)event->result};
    return digest_of(words, sizeof words, call->kind);
}

static trace_ref add_repeat(const struct code_call *call)
{
    trace_ref ref = memo_get(MEMO_REPEATS, &call->key, sizeof call->key);
    if (!ref)
        return 0;
    struct trace_repeats *repeats = record_body(ref);
    STORE(repeats->ns, repeats->ns + call->event->ns);
    STORE(repeats->last_at_ns, call->event->at_ns);
    STORE(repeats->count, repeats->count + 1);
    return repeats->first;
}

/* Keeps only whether the call was late, since a program may have any number of phases. */
static trace_ref any_place(void)
{
    trace_ref context = context_in_phase(0);
    const struct trace_context *phase = context ? record_body(context) : NULL;
    struct trace_context late = {.kind = TRACE_CONTEXT_PHASE, .detail = TRACE_PHASE_STEADY};
    return phase && phase->detail & TRACE_PHASE_STEADY ? define(TRACE_CONTEXT, &late, sizeof late)
                                                       : 0;
}

trace_ref repeats_count(struct code_call *call)
{
    bool is_known = digest_is_known(call->code);
    uint32_t records = is_known ? history_of(call->code).records : 0;
    uint32_t apart = process_setting(SETTING_TIMELINE) ? KEPT_APART_IN_TIMELINE : KEPT_APART;
    bool has_room = *all_records(call) < TRACE_MOST_CODE_RECORDS;
    if (records < apart && has_room)
        return 0;

    call->key = key_of(call);
    trace_ref first = add_repeat(call);
    if (first || (has_room && records < apart + TRACE_MOST_PLACES_OF_CODE))
        return first;

    bool keeps_code = is_known && (records || is_frequent(call->code));
    bool has_reserve = *all_records(call) < 2 * TRACE_MOST_CODE_RECORDS;
    if (keeps_code && records < 2 && has_reserve) {
        /* The first record stands alone, since the first compile is no repeat. */
        call->key = records ? call->key : (struct digest){0};
        return 0;
    }
    call->event->context = any_place();
    call->flags = TRACE_REPEATS_ANY_PLACE;
    call->key = key_of(call);
    first = add_repeat(call);
    if (first || (keeps_code && has_reserve))
        return first;
    call->flags |= TRACE_REPEATS_ANY_CODE;
    call->key = key_of(call);
    return add_repeat(call);
}

void repeats_remember(const struct code_call *call, trace_ref record)
{
    if (!record)
        return;
    ++*all_records(call);
    if (digest_is_known(call->code) && !(call->flags & TRACE_REPEATS_ANY_CODE)) {
        union history history = history_of(call->code);
        if (history.records++ < LOADS_WITH_OWN_KERNELS)
            history.for_kernels = record;
        memo_set(MEMO_HISTORY_OF_CODE, &call->code, sizeof call->code, history.number);
    }
    if (!digest_is_known(call->key))
        return;
    struct trace_repeats repeats = {record, call->flags, .last_at_ns = call->event->at_ns};
    trace_ref ref = append(TRACE_REPEATS, &repeats, sizeof repeats);
    if (ref)
        memo_set(MEMO_REPEATS, &call->key, sizeof call->key, ref);
}

/* An image that is loaded over and over must not get new kernels and counters each time. */
trace_ref repeats_load_for_kernels(const struct code_call *call, trace_ref record)
{
    trace_ref earlier = digest_is_known(call->code) ? history_of(call->code).for_kernels : 0;
    return earlier ? earlier : record;
}
