/* Defines the tables of `kprof memory`. */
#include "census/tables/memory_tables.h"

#include "census/tables/document.h"
#include "census/tables/finding_table.h"

static struct value bytes_of(uint64_t bytes, const struct view *view)
{
    return known_if(bytes || !is_for_people(view), as_count(bytes));
}

static struct value library_of(const struct holding *row, const struct view *view)
{
    return known_if(row->library != row->key || !is_for_people(view), as_text(row->library));
}

/* The list owns the rows. */
static struct value holders_at_failure(const struct ledger *ledger)
{
    holding_list list = holdings_at_failure(ledger, usual_memory_key(ledger));
    struct value value = STRUCTS(list);
    value.owned = list.items;
    return value;
}

static struct value of_info(const struct memory_info *info, uint64_t bytes)
{
    return known_if(info->at_ns, as_count(bytes));
}

/* clang-format off */

#define HOLDING_COLUMNS(X)                                                                         \
    X(key, NULL, NAME, IN_ALL, as_text(it->key))                                                   \
    X(live_bytes, "LIVE", BYTES, IN_ALL, bytes_of(it->device.live_bytes, view))                    \
    X(peak_bytes, "PEAK", BYTES, IN_ALL, bytes_of(it->device.peak_bytes, view))                    \
    X(at_peak_bytes, "AT TOTAL'S PEAK", BYTES, IN_ALL, bytes_of(it->device.at_peak_bytes, view),   \
      .is_detail = true)                                                                           \
    X(live_allocations, "LIVE BLOCKS", COUNT, IN_ALL, bytes_of(it->device.live_count, view),       \
      .is_detail = true)                                                                           \
    X(pinned_live_bytes, "PINNED", BYTES, IN_ALL, bytes_of(it->pinned.live_bytes, view))           \
    X(pinned_peak_bytes, "PINNED PEAK", BYTES, IN_ALL, bytes_of(it->pinned.peak_bytes, view))      \
    X(library, "LIBRARY", WORDS, IN_ALL, library_of(it, view))
DEFINE_TABLE(holding_table, struct holding, HOLDING_COLUMNS, .top_applies_to = IN_ALL,
    .text_layout = "live_bytes peak_bytes at_peak_bytes live_allocations pinned_live_bytes "
                   "pinned_peak_bytes key");

#define HELD_COLUMNS(X)                                                                            \
    X(key, NULL, NAME, IN_JSON, as_text(it->key))                                                  \
    X(library, NULL, WORDS, IN_JSON, as_text(it->library))                                         \
    X(bytes, NULL, BYTES, IN_JSON,                                                                 \
      as_count(it->device.at_failure_bytes ?: it->pinned.at_failure_bytes))
DEFINE_TABLE(held_at_failure_table, struct holding, HELD_COLUMNS);

#define FAILURE_COLUMNS(X)                                                                         \
    X(device, NULL, WORDS, IN_JSON, as_text(it->device))                                           \
    X(bytes, NULL, BYTES, IN_JSON, unless_zero(it->failure.bytes))                                 \
    X(call, NULL, WORDS, IN_JSON, as_text(it->failure.call.name))                                  \
    X(library, NULL, WORDS, IN_JSON, as_text(it->failure.library))                                 \
    X(line, NULL, WORDS, IN_JSON, as_text(it->failure.call.site.line))                             \
    X(range, NULL, WORDS, IN_JSON, as_text(it->failure.call.site.range))                           \
    X(at_ns, NULL, NS, IN_JSON, unless_zero(it->failure.call.at_ns))                               \
    X(count, NULL, COUNT, IN_JSON, as_count(it->failure.count))                                    \
    X(recovered, NULL, FLAG, IN_JSON, as_number(it->failure.is_recovered))                         \
    X(live_bytes, NULL, BYTES, IN_JSON, as_count(it->failure.live_bytes))                          \
    X(used_bytes, NULL, BYTES, IN_JSON, of_info(&it->failure.info, it->failure.info.used_bytes))   \
    X(total_bytes, NULL, BYTES, IN_JSON, of_info(&it->failure.info, it->failure.info.total_bytes)) \
    X(holders, NULL, LIST, IN_JSON, holders_at_failure(it), .table = &held_at_failure_table)
DEFINE_TABLE(failed_allocation_table, struct ledger, FAILURE_COLUMNS);

#define DEVICE_COLUMNS(X)                                                                          \
    X(live_bytes, "LIVE", BYTES, IN_ALL, as_count(it->live_bytes))                                 \
    X(peak_bytes, "PEAK", BYTES, IN_ALL, as_count(it->peak_bytes))                                 \
    X(other_bytes, "OTHER USE", BYTES, IN_ALL, as_count(it->other_bytes))                          \
    X(total_bytes, "SIZE", BYTES, IN_ALL, as_count(it->total_bytes))                               \
    X(device, "DEVICE", WORDS, IN_ALL, as_text(it->device))                                        \
    X(asked_ns, NULL, NS, IN_JSON, unless_zero(it->asked_ns))
DEFINE_TABLE(device_memory_table, struct device_memory, DEVICE_COLUMNS, .top_applies_to = IN_TEXT);

#define TOTAL(X, key) X(key, NULL, BYTES, IN_JSON, as_count(it->key))
#define TOTALS_COLUMNS(X)                                                                          \
    TOTAL(X, live_bytes) TOTAL(X, peak_bytes) TOTAL(X, other_bytes)                                \
    TOTAL(X, pinned_live_bytes) TOTAL(X, pinned_peak_bytes)
DEFINE_TABLE(memory_totals_table, struct memory_totals, TOTALS_COLUMNS);

#define REPORT_COLUMNS(X)                                                                          \
    DOCUMENT_COLUMNS(X)                                                                            \
    X(totals, NULL, OBJECT, IN_JSON, as_object(&census->memory), .table = &memory_totals_table)    \
    X(by, NULL, WORDS, IN_JSON, as_text(it->by))                                                   \
    X(groups, NULL, LIST, IN_JSON, STRUCTS(it->groups), .table = &holding_table)                   \
    X(devices, NULL, LIST, IN_JSON, STRUCTS(census->device_memory), .table = &device_memory_table) \
    X(failed_allocations, NULL, LIST, IN_JSON, POINTERS(it->failures),                             \
      .table = &failed_allocation_table)                                                           \
    X(findings, NULL, LIST, IN_JSON, STRUCTS(it->findings), .table = &finding_table)
DEFINE_TABLE(memory_table, struct memory_report, REPORT_COLUMNS);
