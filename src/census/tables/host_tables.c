/* Defines the tables about work on the CPU: memcpys, syncs and other operations, and library calls.
 */
#include "census/tables/host_tables.h"

#include "base/span.h"
#include "census/load/words.h"
#include "census/tables/kernel_tables.h"

static struct value operation_title(enum trace_operation_kind kind)
{
    return take_text(
        text_format("%s (%s)", work_class_word(operation_class(kind), 1), operation_detail(kind)));
}

static struct value memory_name(enum trace_memcpy_memory memory)
{
#define X(id, name) name,
    static const char *const names[] = {TRACE_MEMCPY_MEMORIES(X)};
#undef X
    return as_text(names[memory]);
}

static struct value bytes_per_second(const struct gpu_memcpys *copies)
{
    double rate = 1e9 * fraction_of(copies->bytes, copies->gpu_ns);
    return known_if(copies->gpu_ns && rate < 1e18, as_count(rate < 1e18 ? (uint64_t)rate : 0));
}

static void add_failures(struct text *text, const struct call_counts *counts, const char *where)
{
    vector_each(failure, &counts->failures) {
        if (!failure->count)
            continue;
        text_add(text, span_of(text->length ? ", " : ""));
        text_add(text, span_of(COUNT_TEXT(failure->count)));
        text_add(text, span_of(where));
        text_add(text, span_of(failure->status));
    }
}

static struct value failures_text(const struct library_call *call)
{
    struct text text = {0};
    add_failures(&text, &call->own, " ");
    add_failures(&text, &call->nested, " nested ");
    return take_text(must(text_finish(&text)));
}

DEFINE_VIEW_TEST(is_by_host_time, census->options.order == ORDER_HOST_TIME)
DEFINE_VIEW_TEST(is_by_launches, census->options.order != ORDER_HOST_TIME)
DEFINE_ROW_TEST(happened, struct operation, it->amounts.count)
DEFINE_ROW_TEST(was_timed, struct gpu_memcpys, it->count && !census->since)
DEFINE_ROW_TEST(has_failures, struct call_failure, it->count)
DEFINE_ROW_TEST(was_called, struct library_call,
                it->own.count || (view->format != FORMAT_METRICS &&
                                  (it->own.launches || it->nested.count || it->nested.launches)))

/* clang-format off */

#define WITH_BYTES(X) AMOUNT_COLUMNS(X, *it, true)
DEFINE_TABLE(amounts_table, struct amounts, WITH_BYTES);
#define WITHOUT_BYTES(X) AMOUNT_COLUMNS(X, *it, false)
DEFINE_TABLE(byteless_amounts_table, struct amounts, WITHOUT_BYTES);

#define OPERATION_COLUMNS(X)                                                                       \
    X(kind, NULL, WORDS, IN_JSON, as_text(operation_name(it->kind)), .merge = MERGE_IDENTITY)      \
    X(detail, NULL, WORDS, IN_JSON, as_text(operation_detail(it->kind)), .merge = MERGE_IDENTITY)  \
    AMOUNT_COLUMNS(X, it->amounts, operation_has_bytes(it->kind))                                  \
    X(title, "OPERATION", WORDS, IN_TEXT, operation_title(it->kind))
DEFINE_TABLE(operation_table, struct operation, OPERATION_COLUMNS, .is_listed = happened,
    .metric_labels = "kind detail");

#define GPU_MEMCPY_COLUMNS(X)                                                                      \
    X(direction, "MEMCPY", WORDS, IN_JSON, as_text(operation_detail(it->direction)))               \
    X(memory, "MEMORY", WORDS, IN_JSON, memory_name(it->memory))                                   \
    X(count, "COUNT", COUNT, IN_JSON, as_count(it->count))                                         \
    X(bytes, "BYTES", BYTES, IN_JSON, as_count(it->bytes))                                         \
    X(gpu_ns, "GPU TIME", NS, IN_JSON, as_count(it->gpu_ns))                                       \
    X(bytes_per_second, "PER SECOND", BYTES, IN_JSON, bytes_per_second(it))
DEFINE_TABLE(gpu_memcpy_table, struct gpu_memcpys, GPU_MEMCPY_COLUMNS, .is_listed = was_timed,
    .text_layout = "count bytes gpu_ns bytes_per_second direction memory");

#define FAILURE_COLUMNS(X)                                                                         \
    X(status, NULL, WORDS, IN_JSON, as_text(it->status), .merge = MERGE_IDENTITY)                  \
    X(count, NULL, COUNT, IN_JSON, FIELD(it->count), .merge = MERGE_SUM)
DEFINE_TABLE(failure_table, struct call_failure, FAILURE_COLUMNS, .is_listed = has_failures,
    .json_form = ROW_AS_MEMBER);

#define FAILURES_COLUMN(X, counts)                                                                 \
    X(failures, NULL, LIST, IN_JSON, STRUCTS((counts).failures),                                   \
      .table = &failure_table, .merge = MERGE_ROWS)
#define NESTED_CALL_COLUMNS(X) CALL_COUNT_COLUMNS(X, *it, true) FAILURES_COLUMN(X, *it)
DEFINE_TABLE(nested_call_table, struct call_counts, NESTED_CALL_COLUMNS);

#define CALL_COLUMNS(X)                                                                            \
    X(name, "LIBRARY CALL", NAME, IN_JSON, as_text(it->name), .merge = MERGE_IDENTITY)             \
    X(library, NULL, WORDS, IN_JSON, as_text(it->library), .merge = MERGE_IDENTITY)                \
    CALL_COUNT_COLUMNS(X, it->own, it->own.count || !is_for_people(view))                          \
    FAILURES_COLUMN(X, it->own)                                                                    \
    X(nested, NULL, OBJECT, IN_JSON, as_object(&it->nested),                                       \
      .table = &nested_call_table, .merge = MERGE_ROWS)                                            \
    X(any_launches, "LAUNCHES", COUNT, IN_LAYOUT, unless_zero(it->own.launches))                   \
    SHARE_COLUMN(X, share, is_by_launches, it->own.launches, census->totals.launches)              \
    SHARE_COLUMN(X, host_share, is_by_host_time, it->own.host_ns, census->totals.call_ns)          \
    X(nested_count, "NESTED", COUNT, IN_LAYOUT, unless_zero(it->nested.count))                     \
    X(failure_list, "FAILED", WORDS, IN_LAYOUT, failures_text(it))
DEFINE_TABLE(call_table, struct library_call, CALL_COLUMNS, .is_listed = was_called,
    .top_applies_to = IN_TEXT,
    .text_layout = "count host_ns host_share any_launches share nested_count name failure_list",
    .metric_labels = "library function=name");
