/* Exports the functions that the hooks of --frameworks call. See tools/frameworks. */
#include "record/frameworks/frameworks.h"

#include "discover.h"
#include "record/core/process.h"
#include "record/frameworks/autograd.h"
#include "record/frameworks/compiles.h"
#include "record/frameworks/layers.h"
#include "record/ranges/ranges.h"

/* The ranges of jax.profiler.TraceAnnotation are popped apart from the program's NVTX ranges. */
static const char annotation_domain;

#pragma GCC visibility push(default)

/* Returns whether the hooks are wanted. */
int kprof_frameworks_start(void)
{
    if (!process_can_record() || !process_setting(SETTING_FRAMEWORKS))
        return false;
    /* A program may compile before it first uses CUDA, which is when we usually look for Python. */
    discover_libraries(NULL);
    record_frameworks_hooked();
    return true;
}

void kprof_frameworks_note(const char *text)
{
    record_framework_note(text);
}

void kprof_frameworks_compiled(const struct framework_compile *compile)
{
    record_framework_compile(compile);
}

void kprof_frameworks_xla_compiling(int change)
{
    record_xla_compiling(change);
}

void kprof_frameworks_fused(const char *symbol, const char *operators)
{
    record_fused(symbol, operators);
}

void kprof_frameworks_operator_begin(const struct operator_call *call)
{
    record_operator_begin(call);
}

void kprof_frameworks_operator_end(const void *token, uint64_t next_node)
{
    record_operator_end(token, next_node);
}

void kprof_frameworks_layer_code(uintptr_t code)
{
    record_layer_code(code);
}

void kprof_frameworks_layer(uintptr_t address, uintptr_t parent, const char *name)
{
    record_layer(address, parent, name);
}

void kprof_frameworks_layers_annotated(int are_annotated)
{
    record_layers_annotated(are_annotated);
}

void kprof_frameworks_range_push(const char *name)
{
    if (process_records_ranges())
        record_range_push(&annotation_domain, (struct range_name){.text = name});
}

void kprof_frameworks_range_pop(void)
{
    if (process_records_ranges())
        record_range_pop(&annotation_domain);
}

#pragma GCC visibility pop
