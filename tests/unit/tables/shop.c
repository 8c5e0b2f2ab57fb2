/* Defines two small tables that have every kind of column, for the tests of formats and snapshots.
 */
#include "shop.h"

static bool was_sold(const void *row, const struct view *view)
{
    (void)view;
    return ((const struct item *)row)->sold;
}

static bool has_context(const struct view *view)
{
    return view->context;
}

/* clang-format off */

#define ITEM_COLUMNS(X)                                                                            \
    X(name, "NAME", NAME, IN_ALL, as_text(it->name), .merge = MERGE_IDENTITY)                      \
    X(sold, "SOLD", COUNT, IN_ALL, FIELD(it->sold), .merge = MERGE_SUM)                            \
    X(ns, "TIME", NS, IN_JSON, FIELD(it->ns), .merge = MERGE_ROUNDED_SUM, .is_detail = true)       \
    X(colours, NULL, COUNT, IN_JSON, FIELD(it->colours), .merge = MERGE_DISTINCT)                  \
    X(bytes, "SIZE", BYTES, IN_ALL, FIELD(it->bytes), .merge = MERGE_SAME, .is_detail = true)      \
    X(half, "HALF", FRACTION, IN_ALL, as_real(0.5), .when = has_context)
DEFINE_TABLE(item_table, struct item, ITEM_COLUMNS, .is_listed = was_sold, .top_applies_to = IN_ALL,
    .text_layout = "sold ns name", .csv_layout = "sold host_ns=ns price? name");

#define SHOP_COLUMNS(X)                                                                            \
    X(visits, NULL, COUNT, IN_JSON, FIELD(it->visits), .merge = MERGE_SUM)                         \
    X(items, NULL, LIST, IN_JSON, STRUCTS(it->items), .table = &item_table, .merge = MERGE_ROWS)
DEFINE_TABLE(shop_table, struct shop, SHOP_COLUMNS);
