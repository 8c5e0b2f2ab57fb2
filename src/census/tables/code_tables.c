/* Defines the tables about code that is made at run time: compiles, links and loads. */
#include "census/tables/code_tables.h"

#include "census/load/words.h"
#include "census/tables/kernel_tables.h"

code_event_list code_events(const struct census *census)
{
    code_event_list events = {0};
    vector_each(build, &census->builds)
        if (event_is_shown(census, &(*build)->event, (*build)->program))
            *APPEND(&events) = (struct code_event){&(*build)->event, .build = *build};
    vector_each(load, &census->loads)
        if (event_is_shown(census, &(*load)->event, (*load)->file))
            *APPEND(&events) = (struct code_event){&(*load)->event, .load = *load};
    return events;
}

struct code_lists code_lists_of(const struct code_event *events, size_t count)
{
    struct code_lists lists = {0};
    for (size_t i = 0; i < count; i++) {
        const struct build *build = events[i].build;
        if (build)
            *APPEND(is_link(build)                ? &lists.links
                    : is_framework_compile(build) ? &lists.framework_compiles
                                                  : &lists.compiles) = build;
        else
            *APPEND(&lists.loads) = events[i].load;
    }
    return lists;
}

void code_lists_free(struct code_lists *lists)
{
    free((void *)lists->compiles.items);
    free((void *)lists->framework_compiles.items);
    free((void *)lists->links.items);
    free((void *)lists->loads.items);
}

/* A report lists every compile whatever its --filter, so that it can be compared with another. */
DEFINE_ROW_TEST(is_compile, struct build, it->compiler == TRACE_NVRTC && !it->event.left_out)
DEFINE_ROW_TEST(is_of_framework, struct build, is_framework_compile(it) && !it->event.left_out)

static struct value cache_hit(const struct build *build)
{
    return known_if(build->cache != TRACE_CACHE_UNKNOWN,
                    as_number(build->cache == TRACE_CACHE_HIT));
}

static void leave_out_earlier(void *row, bool is_new, const struct view *view)
{
    (void)view;
    ((struct build *)row)->event.left_out |= !is_new;
}

static const char *program_of(const struct build *build)
{
    return build ? build->program : NULL;
}

/* clang-format off */

#define DEFINE_PART_TABLE(name, wanted, COLUMNS, form)                                             \
    DEFINE_ROW_TEST(name##_lists, struct build_part, it->role == (wanted))                         \
    DEFINE_TABLE(name, struct build_part, COLUMNS, .is_listed = name##_lists, .json_form = (form))

#define PART_TEXT(X) X(text, NULL, WORDS, IN_JSON, as_text(it->text))
#define PART_FORMAT(X) X(format, NULL, WORDS, IN_JSON, as_text(image_format_name(it->image.format)))
#define INPUT_COLUMNS(X)                                                                           \
    X(name, NULL, NAME, IN_JSON, as_text(it->name))                                                \
    PART_FORMAT(X)                                                                                 \
    X(program, NULL, NAME, IN_JSON, as_text(program_of(it->maker)))
DEFINE_PART_TABLE(option_table, TRACE_PART_OPTION, PART_TEXT, ROW_AS_VALUE);
DEFINE_PART_TABLE(name_expression_table, TRACE_PART_EXPRESSION, PART_TEXT, ROW_AS_VALUE);
DEFINE_PART_TABLE(output_table, TRACE_PART_OUTPUT, PART_FORMAT, ROW_AS_VALUE);
DEFINE_PART_TABLE(input_table, TRACE_PART_INPUT, INPUT_COLUMNS, ROW_AS_OBJECT);

/* An event is known by its duration, since `at_ns` changes when an older process joins the run. */
#define EVENT_COLUMNS(X)                                                                           \
    X(kernels, NULL, LIST, IN_JSON, POINTERS(it->event.kernels), .table = &symbol_table)           \
    X(ok, NULL, FLAG, IN_JSON, as_number(it->event.result == 0))                                   \
    X(ns, NULL, NS, IN_JSON, as_count(it->event.ns), .merge = MERGE_IDENTITY)                      \
    X(late, NULL, FLAG, IN_JSON, known_if(census->late_is_defined, as_number(it->event.late)))     \
    X(launches, NULL, COUNT, IN_JSON, event_launches(&it->event))                                  \
    X(at_ns, NULL, NS, IN_JSON, as_count(event_since_start(census, &it->event)))                   \
    X(pid, NULL, ID, IN_JSON, as_number(it->event.process->record.pid))                            \
    X(phase, NULL, WORDS, IN_JSON, as_text(it->event.phase))                                       \
    X(caller, NULL, NAME, IN_JSON, as_text(it->event.caller))                                      \
    X(function, NULL, NAME, IN_JSON, as_text(it->event.function))                                  \
    X(line, NULL, NAME, IN_JSON, as_text(it->event.line))                                          \
    X(count, NULL, COUNT, IN_JSON, as_count(event_count(&it->event)))                              \
    X(total_ns, NULL, NS, IN_JSON, as_count(event_total_ns(&it->event)))                           \
    X(process, NULL, ID, IN_LAYOUT, as_count(it->event.process->position + 1),                     \
      .constraint = "REFERENCES processes")
#define EVENT_LAYOUT " start_ns=at_ns host_ns=ns ok late launches function count total_ns"

#define SHARED_BUILD_COLUMNS(X)                                                                    \
    X(options, NULL, LIST, IN_JSON, STRUCTS(it->parts), .table = &option_table)                    \
    X(outputs, NULL, LIST, IN_JSON, STRUCTS(it->parts), .table = &output_table)                    \
    X(repeat, NULL, FLAG, IN_JSON, as_number(it->repeat))                                          \
    X(never_launched, NULL, FLAG, IN_JSON, as_number(it->unused))                                  \
    X(log, NULL, WORDS, IN_JSON, as_text(it->log))                                                 \
    EVENT_COLUMNS(X)

#define COMPILE_COLUMNS(X)                                                                         \
    X(program, NULL, NAME, IN_JSON, as_text(it->program ? it->program : ""))                       \
    X(name_expressions, NULL, LIST, IN_JSON, STRUCTS(it->parts), .table = &name_expression_table)  \
    SHARED_BUILD_COLUMNS(X)
DEFINE_TABLE(compile_table, struct build, COMPILE_COLUMNS, .is_listed = is_compile,
    .after_subtraction = leave_out_earlier);

#define FRAMEWORK_DETAILS(X, formats)                                                              \
    X(reason, NULL, WORDS, formats, as_text(it->reason))                                           \
    X(cache_hit, NULL, FLAG, formats, cache_hit(it))                                               \
    X(defined_at, NULL, NAME, formats, as_text(it->definition))                                    \
    X(tracing_ns, NULL, NS, formats, unless_zero(it->tracing_ns))                                  \
    X(autotuning, NULL, FLAG, formats, as_number(it->is_autotuning))                               \
    X(nested, NULL, FLAG, formats, as_number(it->is_nested))
#define FRAMEWORK_COMPILE_COLUMNS(X)                                                               \
    X(compiler, NULL, WORDS, IN_JSON, as_text(compiler_name(it->compiler)))                        \
    X(name, NULL, NAME, IN_JSON, as_text(it->program))                                             \
    FRAMEWORK_DETAILS(X, IN_JSON)                                                                  \
    EVENT_COLUMNS(X)
DEFINE_TABLE(framework_compile_table, struct build, FRAMEWORK_COMPILE_COLUMNS,
    .is_listed = is_of_framework, .after_subtraction = leave_out_earlier);

#define LINK_COLUMNS(X)                                                                            \
    X(linker, NULL, WORDS, IN_JSON, as_text(compiler_name(it->compiler)))                          \
    X(inputs, NULL, LIST, IN_JSON, STRUCTS(it->parts), .table = &input_table)                      \
    SHARED_BUILD_COLUMNS(X)
DEFINE_TABLE(link_table, struct build, LINK_COLUMNS);

#define BUILD_COLUMNS(X)                                                                           \
    X(compiler, NULL, WORDS, IN_LAYOUT, as_text(compiler_name(it->compiler)))                      \
    X(program, NULL, NAME, IN_LAYOUT, as_text(it->program))                                        \
    SHARED_BUILD_COLUMNS(X)                                                                        \
    FRAMEWORK_DETAILS(X, IN_SQLITE)
DEFINE_TABLE(build_table, struct build, BUILD_COLUMNS,
    .sqlite_layout = "process compiler program repeat log" EVENT_LAYOUT);

#define LOAD_COLUMNS(X)                                                                            \
    X(call, NULL, NAME, IN_JSON, as_text(it->function))                                            \
    PART_FORMAT(X)                                                                                 \
    X(bytes, NULL, BYTES, IN_JSON, unless_zero(it->image.size))                                    \
    X(file, NULL, NAME, IN_JSON, as_text(it->file))                                                \
    X(library, NULL, WORDS, IN_JSON, as_text(it->library))                                         \
    X(built, NULL, WORDS, IN_JSON, as_text(it->event.result ? NULL : built_name(it->built)))       \
    X(program, NULL, NAME, IN_JSON, as_text(program_of(it->maker)))                                \
    X(driver_compile, NULL, FLAG, IN_JSON, as_number(it->image.format == TRACE_IMAGE_PTX))         \
    X(compile_not_observed, NULL, WORDS, IN_JSON, as_text(it->unseen_compiler))                    \
    X(error, NULL, NAME, IN_JSON,                                                                  \
      take_text(it->event.result ? error_name(it->event.result, false) : NULL))                    \
    EVENT_COLUMNS(X)
DEFINE_TABLE(load_table, struct load, LOAD_COLUMNS,
    .sqlite_layout = "process call format bytes library" EVENT_LAYOUT);
