/* Tests that each format shows a table as its declaration says. */
#include "formats/json.h"
#include "formats/print.h"
#include "shop.h"

#include <criterion/criterion.h>

#define STOCK                                                          \
    SHOP(9, {"=a,\"b\"", 1200, 2500, 1, 2048}, {"unsold", 0, 0, 0, 1}, \
         {"c|d", 3, 7, COUNT_UNKNOWN, UINT32_MAX})

static void expect(struct shop shop, struct view view, const char *wanted)
{
    char *text = NULL;
    size_t size = 0;
    FILE *out = open_memstream(&text, &size);
    if (view.format == FORMAT_JSON)
        json_print_row(&shop_table, &shop, &view, JSON_COMPACT, out);
    else
        print_table(&item_table, STRUCTS(shop.items), &view, out);
    fclose(out);
    cr_expect_str_eq(text, wanted);
    free(text);
}

static void no_width_limit(void)
{
    unsetenv("COLUMNS");
}

TestSuite(formats, .init = no_width_limit);

Test(formats, text_has_units_and_aligns_numbers_right)
{
    expect(STOCK, (struct view){.format = FORMAT_TEXT},
           "\n SOLD    TIME  NAME       SIZE\n"
           "1,200  2.5 us  =a,\"b\"  2.0 KiB\n"
           "    3    7 ns  c|d\n");
}

Test(formats, text_drops_an_empty_column_and_counts_cut_rows)
{
    expect(SHOP(0, {"a", 2, 1, 1, UINT32_MAX}, {"b", 1, 1, 1, 5}),
           (struct view){.format = FORMAT_TEXT, .top = 1},
           "\nSOLD  TIME  NAME\n   2  1 ns  a\n... and 1 more row; --top 0 shows all\n");
}

Test(formats, a_narrow_terminal_drops_the_last_detail_first)
{
    struct shop shop = SHOP(0, {"a_name_of_twenty_abc", 2, 1, 1, 5});
    setenv("COLUMNS", "32", true);
    expect(shop, (struct view){.format = FORMAT_TEXT},
           "\nSOLD  TIME  NAME\n   2  1 ns  a_name_of_twenty_abc\n");
    setenv("COLUMNS", "18", true);
    expect(shop, (struct view){.format = FORMAT_TEXT}, "\nSOLD  NAME\n   2  a_name...abc\n");
}

Test(formats, markdown_keeps_names_from_breaking_cells)
{
    expect(STOCK, (struct view){.format = FORMAT_MARKDOWN},
           "\n| SOLD | TIME | NAME | SIZE |\n| ---: | ---: | --- | ---: |\n"
           "| 1,200 | 2.5 us | `=a,\"b\"` | 2.0 KiB |\n"
           "| 3 | 7 ns | c\\|d |  |\n");
}

Test(formats, csv_follows_its_layout_and_adds_other_columns_last)
{
    expect(STOCK, (struct view){.format = FORMAT_CSV, .context = ""},
           "sold,host_ns,price,name,bytes,half\n"
           "1200,2500,,\"'=a,\"\"b\"\"\",2048,0.5\n"
           "3,7,,c|d,,0.5\n");
    expect(SHOP(0, {.name = "unsold"}), (struct view){.format = FORMAT_CSV},
           "sold,host_ns,price,name,bytes\n");
}

Test(formats, json_has_null_for_what_is_unknown)
{
    expect(
        STOCK, (struct view){.format = FORMAT_JSON},
        "{\n  \"visits\": 9,\n  \"items\": [\n"
        "    {\"name\":\"=a,\\\"b\\\"\",\"sold\":1200,\"ns\":2500,\"colours\":1,\"bytes\":2048},\n"
        "    {\"name\":\"c|d\",\"sold\":3,\"ns\":7,\"colours\":null,\"bytes\":null}\n  ]\n}\n");
}
