/* Defines the tables of `kprof jit`. */
#include "commands/jit/tables.h"

#include "census/load/words.h"
#include "census/tables/report_table.h"
#include "commands/jit/option_sets.h"

enum {
    LABELS_IN_CSV = 64
};

static char *step_of(const struct code_event *entry)
{
    if (entry->build)
        return text_format("%s", compiler_name(entry->build->compiler));
    if (entry->load->image.format == TRACE_IMAGE_PTX)
        return text_format("PTX compile");
    const char *format = image_format_name(entry->load->image.format);
    return format ? text_format("load %s", format) : text_format("load");
}

static const char *source_of(const struct code_event *entry)
{
    const struct load *load = entry->load;
    const char *name = load ? load->file : entry->build->program;
    if (!name && load && load->maker)
        name = load->maker->program;
    if (name)
        return basename(name);
    return load ? load->library : entry->event->caller;
}

static char *labels_of(const kernel_list *kernels, size_t most)
{
    char *text = NULL;
    for (size_t i = 0; i < kernels->count && i < most; i++)
        text_append(&text, "; ", "%s", kernels->items[i]->label);
    if (kernels->count > most)
        text_append(&text, " ", "+%zu", kernels->count - most);
    return text;
}

static bool has_empty_source(const struct build *build)
{
    vector_each(part, &build->parts)
        if (part->role == TRACE_PART_SOURCE)
            return part->image.size == 0;
    return false;
}

static char *remarks_of(const struct code_event *entry)
{
    const struct build *build = entry->build;
    const char *unseen = entry->load ? entry->load->unseen_compiler : NULL;
    char *text = text_format("%s", entry->event->result ? "failed" : "");
    if (entry->load && entry->event->result)
        text_join(&text, ": ", error_name(entry->event->result, false));
    if (entry->event->repeats)
        text_append(&text, ", ", "%s times", COUNT_TEXT(event_count(entry->event)));
    if (build && build->cache != TRACE_CACHE_UNKNOWN)
        text_append(&text, ", ", "cache %s", build->cache == TRACE_CACHE_HIT ? "hit" : "miss");
    if (build && is_recompile(build))
        text_append(&text, ", ", "recompile");
    if (build && build->is_autotuning)
        text_append(&text, ", ", "autotuning");
    if (build && build->is_nested)
        text_append(&text, ", ", "inside torch.compile");
    if (build && build->tracing_ns > entry->event->ns / 10)
        text_append(&text, ", ", "after %s of tracing", DURATION_TEXT(build->tracing_ns));
    if (build && build->repeat)
        text_append(&text, ", ", "repeat");
    if (build && build->unused)
        text_append(&text, ", ", "never launched");
    if (build && build->kernelless)
        text_append(&text, ", ", "%s", has_empty_source(build) ? "empty source" : "no kernels");
    if (build && build->compiler == TRACE_NVRTC && !digest_is_known(build->source))
        text_append(&text, ", ", "source not observed");
    if (entry->event->late)
        text_append(&text, ", ", "late");
    if (unseen)
        text_append(&text, ", ", "%s compile not observed", unseen);
    return text;
}

/* People get the source's name where an event has no kernels. */
static struct value kernels_of(const struct code_event *entry, const struct view *view)
{
    char *labels = labels_of(&entry->event->kernels, is_for_people(view) ? 1 : LABELS_IN_CSV);
    const struct build *build = entry->build;
    if (!labels && !entry->load && is_framework_compile(build) && is_for_people(view))
        return as_text(build->program);
    bool shows_source = !labels && is_for_people(view) && source_of(entry);
    return take_text(shows_source ? text_format("(%s)", source_of(entry)) : labels);
}

/* The function that calls a framework's compiler is often a library's, and says little. */
static struct value made_by(const struct code_event *entry, const struct view *view)
{
    bool shows_line = entry->build && is_framework_compile(entry->build) && is_for_people(view);
    return as_text(shows_line ? entry->event->line : entry->event->function);
}

static struct value options_of(const struct build *build, const struct view *view)
{
    return take_text(is_for_people(view) ? option_sets_refer((void *)view->context, build)
                                         : options_text(build));
}

/* clang-format off */

#define CODE_EVENT_COLUMNS(X)                                                                      \
    X(ns, "TIME", NS, IN_ALL, as_count(event_total_ns(it->event)))                                 \
    X(step, "STEP", WORDS, IN_ALL, take_text(step_of(it)))                                         \
    X(launches, "LAUNCHES", COUNT, IN_ALL, event_launches(it->event))                              \
    X(kernels, "CODE", NAME, IN_ALL, kernels_of(it, view))                                      \
    X(options, "OPTIONS", WORDS, IN_ALL, options_of(it->build, view))                              \
    X(function, "MADE BY", NAME, IN_ALL, made_by(it, view))                                        \
    X(remarks, "REMARKS", WORDS, IN_ALL, take_text(remarks_of(it)))                                \
    X(from, NULL, NAME, IN_CSV, as_text(source_of(it)))                                            \
    X(pid, NULL, ID, IN_CSV, as_number(it->event->process->record.pid))                            \
    X(count, NULL, COUNT, IN_CSV, as_count(event_count(it->event)))                                \
    X(line, NULL, NAME, IN_CSV, as_text(it->event->line))                                          \
    X(reason, NULL, WORDS, IN_CSV, as_text(it->build ? it->build->reason : NULL))
DEFINE_TABLE(code_event_table, struct code_event, CODE_EVENT_COLUMNS, .top_applies_to = IN_ALL);

#define EVENT_TOTAL_COLUMNS(X)                                                                     \
    X(count, NULL, COUNT, IN_JSON, as_count(it->count))                                            \
    X(ns, NULL, NS, IN_JSON, as_count(it->ns))
DEFINE_TABLE(event_total_table, struct event_total, EVENT_TOTAL_COLUMNS);

#define NAME_COLUMNS(X)                                                                            \
    X(symbol, NULL, NAME, IN_JSON, as_text(it->symbol))                                            \
    X(label, NULL, NAME, IN_JSON, as_text(it->label))                                              \
    X(variants, NULL, COUNT, IN_JSON, as_count(it->builds))                                        \
    X(sources, NULL, COUNT, IN_JSON, as_count(it->sources))
DEFINE_TABLE(name_table, struct kernel, NAME_COLUMNS);

#define WASTE(X, key, total, is_known)                                                             \
    X(key, NULL, OBJECT, IN_JSON, known_if(is_known, as_object(&it->total)),                       \
      .table = &event_total_table)
#define WASTE_COLUMNS(X)                                                                           \
    WASTE(X, repeated, repeated, true)                                                             \
    WASTE(X, never_launched, unused, true)                                                         \
    WASTE(X, no_kernels, kernelless, true)                                                         \
    WASTE(X, late_compiles, late_compiles, census->late_is_defined)                                \
    WASTE(X, late_loads, late_loads, census->late_is_defined)                                      \
    X(many_variants, NULL, LIST, IN_JSON, POINTERS(it->many_variants), .table = &name_table)
DEFINE_TABLE(waste_table, struct waste, WASTE_COLUMNS);

#define JIT_COLUMNS(X)                                                                             \
    RUN_COLUMNS(X)                                                                                 \
    X(compiles, NULL, LIST, IN_JSON, POINTERS(it->code.compiles), .table = &compile_table)         \
    X(links, NULL, LIST, IN_JSON, POINTERS(it->code.links), .table = &link_table)                  \
    X(loads, NULL, LIST, IN_JSON, POINTERS(it->code.loads), .table = &load_table)                  \
    X(waste, NULL, OBJECT, IN_JSON, as_object(it->waste), .table = &waste_table)                   \
    X(vague_names, NULL, LIST, IN_JSON, POINTERS(it->waste->vague_names), .table = &name_table) \
    X(framework_compiles, NULL, LIST, IN_JSON, POINTERS(it->code.framework_compiles),              \
      .table = &framework_compile_table)
DEFINE_TABLE(jit_table, struct jit_document, JIT_COLUMNS);
