/* Tests the subtraction of snapshots, which `kprof diff`, --since and `kprof top` share. */
#include "census/tables/snapshot.h"
#include "shop.h"

#include <criterion/criterion.h>

static const struct view view = {.format = FORMAT_JSON};

/* `shrunk` is the name of what must be found to have shrunk, or empty. */
static void subtract(struct shop *later, const struct shop *earlier, const char *shrunk)
{
    struct snapshot then = snapshot_take(&shop_table, earlier, &view);
    struct snapshot now = snapshot_take(&shop_table, later, &view);
    snapshot_subtract(&now, &then);
    const char *found = snapshot_shrunk(&now, &then);
    cr_expect_str_eq(found ? found : "", shrunk);
    snapshot_write_back(&now, &shop_table, later, &view);
    snapshot_free(&now);
    snapshot_free(&then);
}

static void expect(const struct item *item, uint64_t sold, uint64_t ns, uint64_t colours)
{
    cr_expect(item->sold == sold && item->ns == ns && item->colours == colours, "%s", item->name);
}

Test(snapshots, each_kind_of_column_is_subtracted_in_its_own_way)
{
    struct shop later = SHOP(10, {"new", 4, 40, 3, 1}, {"grown", 9, 90, 3, 2},
                             {"plain", 2, 20, 1, 3}, {"same", 5, 51, 2, 4});
    subtract(&later,
             &SHOP(7, {"same", 5, 50, 2, 4}, {"plain", 1, 21, 1, 3}, {"grown", 2, 20, 2, 2}), "");
    cr_expect_eq(later.visits, 3);
    expect(&later.items.items[0], 4, 40, 3);
    expect(&later.items.items[1], 7, 70, COUNT_UNKNOWN);
    expect(&later.items.items[2], 1, 0, 1);
    expect(&later.items.items[3], 0, 0, 0);
    cr_expect_eq(later.items.items[1].bytes, 2);
}

Test(snapshots, what_shrank_or_vanished_is_named)
{
    subtract(&SHOP(1, {"a", .sold = 1}), &SHOP(2, {"a", .sold = 1}), "visits");
    subtract(&SHOP(2, {"a", .sold = 1}), &SHOP(2, {"a", .sold = 2}), "a");
    subtract(&SHOP(2, {"a", .sold = 9}), &SHOP(2, {"b", .sold = 1}), "b");
}

Test(snapshots, rows_with_one_identity_share_their_growth)
{
    struct shop later = SHOP(0, {"a", .sold = 3}, {"a", .sold = 5});
    subtract(&later, &SHOP(0, {"a", .sold = 1}, {"a", .sold = 2}), "");
    cr_expect_eq(later.items.items[0].sold + later.items.items[1].sold, 5);
    cr_expect_leq(later.items.items[0].sold, 3);
}

Test(snapshots, a_property_is_unknown_where_merged_rows_disagree)
{
    const struct column *bytes = table_column(&item_table, "bytes");
    struct snapshot snapshot = {0};
    const uint32_t sizes[] = {8, 8, 16, 8};
    for (size_t i = 0; i < 4; i++) {
        snapshot_add(&snapshot, digest_of_text("a"), &item_table,
                     &(struct item){"a", .sold = 1, .bytes = sizes[i]}, &view);
        struct value value = snapshot_property(snapshot.rows.items[0], bytes);
        cr_expect(i < 2 ? value.is_known && value.number == 8 : !value.is_known);
    }
    cr_expect_eq(snapshot_count(snapshot.rows.items[0], table_column(&item_table, "sold")), 4);
    snapshot_free(&snapshot);
}
