/* Reads what --frameworks adds to a trace, apart from the contexts and the compiles' times. */
#include "census/load/frameworks.h"

#include "base/span.h"
#include "census/load/words.h"

/* That work is under way while one of these functions is on the Python stack. A function is named
 * without its class, and NULL stands for all of a module's. */
static const struct {
    const char *module, *functions;
    enum enclosing_work work;
} known_frames[] = {
    {"triton.runtime.autotuner", "_bench", IN_AUTOTUNING},
    {"torch._inductor.runtime.benchmarking", NULL, IN_AUTOTUNING},
    {"torch._inductor.runtime.triton_heuristics",
     "bench benchmark_all_configs coordinate_descent_tuning", IN_AUTOTUNING},
    {"torch._inductor.autotune_process", NULL, IN_AUTOTUNING},
    {"torch._inductor.select_algorithm", "benchmark benchmark_choices benchmark_in_current_process",
     IN_AUTOTUNING},
    {"jax._src.compiler", "backend_compile backend_compile_and_load", IN_AUTOTUNING},
    {"torch._dynamo.convert_frame", "_compile", IN_TORCH_COMPILE},
    {"torch._inductor.compile_fx", NULL, IN_TORCH_COMPILE},
    {"torch.utils.checkpoint", NULL, IN_CHECKPOINT},
};

static unsigned work_of_frame(const struct trace *trace, const struct trace_frame *frame)
{
    const char *module = trace_text(trace, frame->module);
    for (size_t i = 0; module && i < sizeof known_frames / sizeof *known_frames; i++) {
        if (strcmp(module, known_frames[i].module) != 0)
            continue;
        const char *function = trace_text(trace, frame->function) ?: "";
        struct span name = {function, strnlen(function, UINT8_MAX)};
        const char *dot = memrchr(name.start, '.', name.length);
        if (!known_frames[i].functions ||
            span_is_one_of(dot ? span_between(dot + 1, span_end(name)) : name,
                           known_frames[i].functions))
            return known_frames[i].work;
    }
    return 0;
}

unsigned enclosing_work_of(const struct reader *reader, trace_ref context)
{
    const struct trace_context *node =
        reader->process->has_frameworks ? trace_body(&reader->trace, context, TRACE_CONTEXT) : NULL;
    return node ? memo_of(reader, node)->enclosing_work : 0;
}

/* A node comes after its parent, and after its frame. */
static void find_enclosing_work(struct reader *reader)
{
    const struct trace *trace = &reader->trace;
    trace_each(ref, trace, TRACE_FRAME) {
        const struct trace_frame *frame = trace_body(trace, ref, TRACE_FRAME);
        memo_of(reader, frame)->enclosing_work = work_of_frame(trace, frame);
    }
    trace_each(ref, trace, TRACE_CONTEXT) {
        const struct trace_context *node = trace_body(trace, ref, TRACE_CONTEXT);
        const struct trace_frame *frame =
            node->kind == TRACE_CONTEXT_PYTHON ? trace_body(trace, node->name, TRACE_FRAME) : NULL;
        memo_of(reader, node)->enclosing_work =
            enclosing_work_of(reader, node->parent) |
            (frame ? memo_of(reader, frame)->enclosing_work : 0) |
            (node->kind == TRACE_CONTEXT_AUTOTUNING ? IN_AUTOTUNING : 0);
    }
}

void read_frameworks(struct reader *reader)
{
    const struct trace *trace = &reader->trace;
    const struct trace_frameworks *record = trace_first(trace, TRACE_FRAMEWORKS);
    if (!record)
        return;
    reader->census->has_frameworks = reader->process->has_frameworks = true;
    reader->census->has_framework_hooks |= reader->process->has_framework_hooks = record->has_hooks;
    trace_each(ref, trace, TRACE_FRAMEWORK_NOTE) {
        const struct trace_framework_note *note = trace_body(trace, ref, TRACE_FRAMEWORK_NOTE);
        const char *text = reader_text(reader, note->text);
        reader_spend_text(reader, text);
        if (text && reader_spend(reader, 0))
            census_note(reader->census, "%s", text);
    }
    trace_each(ref, trace, TRACE_FUSED) {
        const struct trace_fused *fused = trace_body(trace, ref, TRACE_FUSED);
        const char *symbol = reader_text(reader, fused->symbol);
        const char *operators = reader_text(reader, fused->operators);
        reader_spend_text(reader, operators);
        if (symbol)
            SLOT(&reader->census->scratch->fused, digest_of_pointer(symbol))->pointer =
                (void *)operators;
    }
    find_enclosing_work(reader);
}

const struct trace_context *operator_of(struct reader *reader, trace_ref context)
{
    /* Only a library call, a capture and a phase can come after an operator. */
    for (int i = 0; i < 4; i++) {
        const struct trace_context *node = trace_body(&reader->trace, context, TRACE_CONTEXT);
        if (!node || node->kind == TRACE_CONTEXT_OPERATOR)
            return node;
        const struct trace_context *captured =
            node->kind == TRACE_CONTEXT_JOINED && node->name < context
                ? trace_body(&reader->trace, node->name, TRACE_CONTEXT)
                : NULL;
        context = captured ? node->name : node->parent;
    }
    return NULL;
}

void frameworks_finish(struct census *census)
{
    const struct totals *totals = &census->totals;
    if (census->options.leaves_out_autotuning && census->has_frameworks)
        census_note(census, "Launches that were made while autotuning are left out.");
    else if (census->options.leaves_out_autotuning)
        census_note(census, "Nothing is left out for --no-autotuning: it needs a run with "
                            "--frameworks.");
    else if (totals->autotuning_launches)
        census_note(census, "%s (%s) %s made while autotuning; --no-autotuning leaves them out.",
                    COUNTED(totals->autotuning_launches, "launch", "launches"),
                    SHARE_TEXT(fraction_of(totals->autotuning_launches, totals->launches)),
                    plural(totals->autotuning_launches, "was", "were"));
}
