/* Tests how long names are shortened to fit a column. */
#include "formats/elide.h"
#include "base/text.h"
#include "seeded.h"

#include <criterion/criterion.h>

Test(elide, shows_where_names_part)
{
    char *cells[] = {text_format("sm90_xmma_gemm_f32f32_tilesize128x128x32_execute_kernel_cublas"),
                     text_format("sm90_xmma_gemm_f32f32_tilesize256x128x32_execute_kernel_cublas"),
                     text_format("an_unrelated_name_that_is_too_long_as_well"),
                     text_format("short")};
    elide_apart(cells, 4, 1, 33);
    cr_expect_str_eq(cells[0], "sm90_xmma_g...size128x128x32_e...");
    cr_expect_str_eq(cells[1], "sm90_xmma_g...size256x128x32_e...");
    cr_expect_str_eq(cells[2], "an_unrelated_name_th...ng_as_well");
    cr_expect_str_eq(cells[3], "short");
    for (size_t i = 0; i < 4; i++)
        free(cells[i]);
}

Test(elide, names_differ_afterwards_exactly_where_they_did_before)
{
    enum {
        COUNT = 60,
        LENGTH = 50
    };
    uint64_t state = 2;
    size_t wrong = 0;
    for (size_t width = 8; width < LENGTH; width++) {
        char names[COUNT][LENGTH + 1] = {0};
        char *cells[COUNT];
        for (size_t i = 0; i < COUNT; i++) {
            memset(names[i], 'a', LENGTH);
            for (size_t changes = pick_below(&state, 3); changes > 0; changes--)
                names[i][pick_below(&state, LENGTH)] = 'b';
            cells[i] = text_format("%s", names[i]);
        }
        elide_apart(cells, COUNT, 1, width);
        for (size_t i = 0; i < COUNT; i++) {
            wrong += strlen(cells[i]) > width;
            for (size_t j = 0; j < i; j++)
                wrong += !strcmp(names[i], names[j]) != !strcmp(cells[i], cells[j]);
        }
        for (size_t i = 0; i < COUNT; i++)
            free(cells[i]);
    }
    cr_assert_eq(wrong, 0);
}
