/* Defines the tables of facts: what each kernel and operation did, by every dimension at once. */
#include "census/tables/fact_tables.h"

#include "census/load/words.h"
#include "census/tables/grouping.h"
#include "census/tables/host_tables.h"
#include "census/tables/kernel_tables.h"

static struct value key_in(const struct fact *fact, enum dimension_id id)
{
    const struct group *group = fact->keys[id];
    return take_text(group && !group->is_placeholder ? group_key(group, &dimensions[id]) : NULL);
}

/* The launches behind a sample's own stack, and behind a whole graph, are counted in other rows. */
static struct value launches_in(const struct fact *fact, uint64_t count)
{
    bool is_only_time = !fact->launches && (gpu_time_error(&fact->gpu) || fact->gpu.idle_ns);
    return known_if(!is_only_time, as_count(count));
}

DEFINE_ROW_TEST(is_of_kernel, struct fact, it->kernel)
DEFINE_ROW_TEST(is_of_operation, struct fact, !it->kernel)

/* clang-format off */

#define KEY_COLUMN(X, key, id) X(key, NULL, NAME, IN_SQLITE, key_in(it, BY_##id))
#define CONTEXT_COLUMNS(X)                                                                         \
    KEY_COLUMN(X, thread, THREAD) KEY_COLUMN(X, phase, PHASE) KEY_COLUMN(X, range, RANGE)          \
    KEY_COLUMN(X, line, LINE) KEY_COLUMN(X, function, FUNCTION) KEY_COLUMN(X, stack, STACK)        \
    KEY_COLUMN(X, call, CALL)
#define PROCESS_COLUMN(X)                                                                          \
    X(process, NULL, ID, IN_SQLITE, as_count(it->process->position + 1),                           \
      .constraint = "REFERENCES processes")

#define KERNEL_FACT_COLUMNS(X)                                                                     \
    PROCESS_COLUMN(X)                                                                              \
    X(kernel, NULL, ID, IN_SQLITE, as_count(it->kernel->position + 1),                             \
      .constraint = "REFERENCES kernels")                                                          \
    KEY_COLUMN(X, shape, SHAPE) KEY_COLUMN(X, stream, STREAM) KEY_COLUMN(X, device, DEVICE)        \
    CONTEXT_COLUMNS(X)                                                                             \
    X(launches, NULL, COUNT, IN_SQLITE, launches_in(it, it->launches))                             \
    X(from_graphs, NULL, COUNT, IN_SQLITE, launches_in(it, it->from_graphs))                       \
    X(gpu_ns, NULL, NS, IN_SQLITE, gpu_total(&it->gpu, it->launches))                              \
    GPU_SPREAD_COLUMNS(X, , "", IN_LAYOUT, it->gpu)                                                \
    GPU_ERROR_COLUMNS(X, , IN_SQLITE, it->gpu)                                                     \
    X(idle_ns, NULL, NS, IN_SQLITE, idle_time(&it->gpu, census))                              \
    KEY_COLUMN(X, op, OP)
DEFINE_TABLE(kernel_fact_table, struct fact, KERNEL_FACT_COLUMNS, .is_listed = is_of_kernel,
    .sqlite_layout = "process kernel shape stream device thread phase range line function stack "
                     "call launches from_graphs timed_launches gpu_ns gpu_min_ns gpu_max_ns");

#define OPERATION_FACT_COLUMNS(X)                                                                  \
    PROCESS_COLUMN(X)                                                                              \
    X(kind, NULL, WORDS, IN_SQLITE, as_text(operation_name(it->operation)))                        \
    X(detail, NULL, WORDS, IN_SQLITE, as_text(operation_detail(it->operation)))                    \
    CONTEXT_COLUMNS(X)                                                                             \
    AMOUNT_COLUMNS(X, it->amounts, operation_has_bytes(it->operation))                             \
    KEY_COLUMN(X, op, OP)
DEFINE_TABLE(operation_fact_table, struct fact, OPERATION_FACT_COLUMNS,
    .is_listed = is_of_operation);
