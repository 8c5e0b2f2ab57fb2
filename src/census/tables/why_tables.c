/* Defines the tables of `kprof why`. */
#include "census/tables/why_tables.h"

#include "census/load/story_words.h"
#include "census/load/words.h"
#include "census/tables/collective_tables.h"
#include "census/tables/document.h"
#include "census/tables/memory_tables.h"
#include "trace/faults.h"

enum {
    MOST_IN_CELL = 3
};

static const struct suspect_launch *last_launch(const struct suspect *suspect)
{
    return &suspect->launches.items[suspect->launches.count - 1];
}

static char *shape_of(const struct suspect_launch *launch)
{
    return config_text(&launch->config);
}

static char *range_of(const struct suspect_launch *launch)
{
    return launch->site.range ? text_format("%s", launch->site.range) : NULL;
}

static char *line_of(const struct suspect_launch *launch)
{
    const struct site *site = &launch->site;
    return site->line ? text_format("%s%s", site->line, site->is_first_line ? "*" : "") : NULL;
}

/* The distinct texts of a kernel's launches, the last one first. */
static struct value listed(const struct suspect *suspect,
                           char *(*text_of)(const struct suspect_launch *launch))
{
    struct index seen = {0};
    char *list = NULL;
    for (size_t i = suspect->launches.count; i-- > 0;) {
        char *text = text_of(&suspect->launches.items[i]);
        if (text && set_add(&seen, text, strlen(text)) && seen.count <= MOST_IN_CELL)
            text_append(&list, ", ", "%s", text);
        free(text);
    }
    if (seen.count > MOST_IN_CELL)
        text_append(&list, " ", "+%zu", seen.count - MOST_IN_CELL);
    index_free(&seen);
    return take_text(list);
}

/* It has none if its launches had several. */
static struct value culprit_line(const struct culprit *culprit)
{
    vector_each(launch, &culprit->launches)
        if (launch->site.line != culprit->launches.items->site.line)
            return NO_VALUE;
    return as_text(culprit->launches.count ? culprit->launches.items->site.line : NULL);
}

static struct value place_in_grid(bool is_known, const uint32_t place[3])
{
    return known_if(is_known, as_list(place, 3, sizeof *place));
}

static struct value error_of(const struct last_state *last)
{
    return as_text(!last->error ? NULL : fault_name(last->error) ?: "CUDA_ERROR_UNKNOWN");
}

/* With no fault and no wait, an unfinished kernel is not suspected of anything. */
static struct value suspects_of(const struct last_state *last)
{
    return list_from(STRUCTS(last->suspects), 0, last->error || last->blocked.count ? SIZE_MAX : 0);
}

static struct value call_object(const struct thread_call *call)
{
    return known_if(call->name, as_object(call));
}

/* The call that a row of CSV is about. */
static const struct thread_call *main_call(const struct process *process)
{
    const struct last_state *last = &process->last;
    const struct ledger *ledger = unrecovered_ledger(process);
    if (last->surfaced.name)
        return &last->surfaced;
    if (ledger && last->state == STATE_OUT_OF_MEMORY)
        return &ledger->failure.call;
    return last->blocked.count ? last->blocked.items : &last->last_call;
}

static struct value story_of(const struct process *process)
{
    return take_text(process->last.state == STATE_HEALTHY ? NULL : process_story(process));
}

DEFINE_ROW_TEST(is_urgent, struct story, story_is_urgent(it))
DEFINE_ROW_TEST(has_rank, struct process, it->record.rank >= 0)

/* clang-format off */

#define COORDINATE_COLUMNS(X) X(value, NULL, ID, IN_JSON, as_number(*it))
DEFINE_TABLE(coordinate_table, uint32_t, COORDINATE_COLUMNS, .json_form = ROW_AS_VALUE);

#define RANK_NUMBER_COLUMNS(X) X(rank, NULL, ID, IN_JSON, as_number(it->record.rank))
DEFINE_TABLE(rank_number_table, struct process, RANK_NUMBER_COLUMNS, .is_listed = has_rank,
    .json_form = ROW_AS_VALUE);

#define PID_COLUMNS(X) X(pid, NULL, ID, IN_JSON, as_number(it->record.pid))
DEFINE_TABLE(pid_table, struct process, PID_COLUMNS, .json_form = ROW_AS_VALUE);

#define SITE_COLUMNS(X, site)                                                                      \
    X(line, NULL, WORDS, IN_JSON, as_text((site).line))                                            \
    X(line_is_first, NULL, FLAG, IN_JSON, known_if((site).line, as_number((site).is_first_line)))  \
    X(range, NULL, WORDS, IN_JSON, as_text((site).range))

#define LAUNCH_COLUMNS_OF(X, launch)                                                               \
    SITE_COLUMNS(X, (launch)->site)                                                                \
    X(shape, NULL, WORDS, IN_JSON, take_text(shape_of(launch)))                                    \
    X(from_graph, NULL, FLAG, IN_JSON, as_number((launch)->from_graph))
#define LAUNCH_COLUMNS(X) LAUNCH_COLUMNS_OF(X, it)
DEFINE_TABLE(suspect_launch_table, struct suspect_launch, LAUNCH_COLUMNS);

#define SUSPECT_COLUMNS(X)                                                                         \
    X(symbol, NULL, NAME, IN_JSON, as_text(it->kernel->symbol))                                    \
    X(label, "KERNEL", NAME, IN_JSON | IN_TEXT, as_text(it->kernel->label))                        \
    LAUNCH_COLUMNS_OF(X, last_launch(it))                                                          \
    X(at_ns, NULL, NS, IN_JSON, unless_zero(it->at_ns))                                            \
    X(launches, NULL, LIST, IN_JSON, STRUCTS(it->launches), .table = &suspect_launch_table)        \
    X(lines, "LINE", WORDS, IN_TEXT, listed(it, line_of))                                          \
    X(shapes, "GRID / BLOCK", WORDS, IN_TEXT, listed(it, shape_of))                                \
    X(ranges, "RANGE", NAME, IN_TEXT, listed(it, range_of))                                        \
    X(route, "FROM", WORDS, IN_TEXT, as_text(last_launch(it)->from_graph ? "graph" : NULL))
DEFINE_TABLE(suspect_table, struct suspect, SUSPECT_COLUMNS, .top_applies_to = IN_TEXT);

#define CALL_COLUMNS(X)                                                                            \
    X(thread, NULL, ID, IN_JSON, unless_zero(it->tid))                                             \
    X(thread_name, NULL, WORDS, IN_JSON, as_text(it->thread_name))                                 \
    X(call, NULL, WORDS, IN_JSON, as_text(it->name))                                               \
    X(symbol, NULL, NAME, IN_JSON, as_text(it->kernel ? it->kernel->symbol : NULL))                \
    X(at_ns, NULL, NS, IN_JSON, unless_zero(it->at_ns))                                            \
    X(ns, NULL, NS, IN_JSON, as_count(it->ns))                                                     \
    SITE_COLUMNS(X, it->site)
DEFINE_TABLE(thread_call_table, struct thread_call, CALL_COLUMNS);

#define CULPRIT_COLUMNS(X)                                                                         \
    X(symbol, NULL, NAME, IN_JSON, as_text(it->last.culprit.kernel->symbol))                       \
    X(label, NULL, NAME, IN_JSON, as_text(it->last.culprit.kernel->label))                         \
    X(line, NULL, WORDS, IN_JSON, culprit_line(&it->last.culprit))                                 \
    X(launches, NULL, LIST, IN_JSON, STRUCTS(it->last.culprit.launches),                           \
      .table = &suspect_launch_table)                                                              \
    X(dump, NULL, NAME, IN_JSON, as_text(it->dump.path))                                           \
    X(exception, NULL, WORDS, IN_JSON, as_text(it->dump.exception))                                \
    X(block, NULL, LIST, IN_JSON, place_in_grid(it->dump.has_block, it->dump.block),               \
      .table = &coordinate_table)                                                                  \
    X(thread, NULL, LIST, IN_JSON, place_in_grid(it->dump.has_thread, it->dump.thread),            \
      .table = &coordinate_table)                                                                  \
    X(source_line, NULL, WORDS, IN_JSON, as_text(it->dump.source_line))                            \
    X(function, NULL, NAME, IN_JSON, as_text(it->dump.function)) \
    X(inlined_from, NULL, WORDS, IN_JSON, as_text(it->dump.inlined_from)) \
    X(thread_is_exact, NULL, FLAG, IN_JSON, known_if(it->dump.has_thread, as_number(!it->dump.is_any_lane)))
DEFINE_TABLE(culprit_table, struct process, CULPRIT_COLUMNS);

#define IN_DATA (IN_JSON | IN_CSV)
#define STATE_COLUMNS(X)                                                                           \
    X(pid, NULL, ID, IN_DATA, as_number(it->record.pid))                                           \
    X(rank, NULL, ID, IN_DATA, known_if(it->record.rank >= 0, as_number(it->record.rank)))         \
    X(host, NULL, WORDS, IN_DATA, as_text(it->machine))                                            \
    X(command, NULL, WORDS, IN_DATA, as_text(it->command))                                         \
    X(state, NULL, WORDS, IN_DATA, as_text(state_name(it->last.state)))                            \
    X(ended, NULL, WORDS, IN_DATA, as_text(ending_name(it->ended)))                                \
    X(exit_status, NULL, ID, IN_DATA,                                                              \
      known_if(it->ended == ENDED_EXIT, as_number(it->exit_status)))                               \
    X(signal, NULL, ID, IN_DATA, unless_zero(it->last.signal))                                     \
    X(error, NULL, WORDS, IN_DATA, error_of(&it->last))                                            \
    X(surfaced, NULL, OBJECT, IN_JSON, call_object(&it->last.surfaced),                            \
      .table = &thread_call_table)                                                                 \
    X(suspects, NULL, LIST, IN_JSON, suspects_of(&it->last), .table = &suspect_table)              \
    X(culprit, NULL, OBJECT, IN_JSON, known_if(it->last.culprit.kernel, as_object(it)),            \
      .table = &culprit_table)                                                                     \
    X(blocked, NULL, LIST, IN_JSON, STRUCTS(it->last.blocked), .table = &thread_call_table)        \
    X(last_call, NULL, OBJECT, IN_JSON, call_object(&it->last.last_call),                          \
      .table = &thread_call_table)                                                                 \
    X(failed_allocation, NULL, OBJECT, IN_JSON, as_object(unrecovered_ledger(it)),                 \
      .table = &failed_allocation_table)                                                           \
    X(call, NULL, WORDS, IN_CSV, as_text(main_call(it)->name))                                     \
    X(line, NULL, WORDS, IN_CSV, as_text(main_call(it)->site.line))                                \
    X(story, NULL, WORDS, IN_CSV, story_of(it))
DEFINE_TABLE(process_state_table, struct process, STATE_COLUMNS);

#define STORY_COLUMNS(X)                                                                           \
    X(state, NULL, WORDS, IN_JSON, as_text(state_name(it->state)))                                 \
    X(text, NULL, WORDS, IN_JSON, as_text(it->text))                                               \
    X(pids, NULL, LIST, IN_JSON, POINTERS(it->processes), .table = &pid_table)
DEFINE_TABLE(story_table, struct story, STORY_COLUMNS);
DEFINE_TABLE(urgent_story_table, struct story, STORY_COLUMNS, .is_listed = is_urgent);

#define WHY_COLUMNS(X)                                                                             \
    DOCUMENT_COLUMNS(X)                                                                            \
    X(lagging_ranks, NULL, LIST, IN_JSON, POINTERS(it->lagging), .table = &rank_number_table)      \
    X(processes, NULL, LIST, IN_JSON, POINTERS(it->processes), .table = &process_state_table)      \
    X(lags, NULL, LIST, IN_JSON, STRUCTS(it->collectives.lags), .table = &lag_table)               \
    X(stories, NULL, LIST, IN_JSON, STRUCTS(it->stories), .table = &story_table)
DEFINE_TABLE(why_table, struct census, WHY_COLUMNS);
