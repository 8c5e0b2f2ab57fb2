/* Tests the hash index. */
#include "base/index.h"
#include "seeded.h"

#include <criterion/criterion.h>

Test(index, agrees_with_an_array_through_adds_and_removes)
{
    enum {
        KEYS = 700
    };
    static uint64_t model[KEYS];
    struct index index = {0};
    uint64_t state = 1;
    size_t wrong = 0;
    for (uint64_t step = 1; step <= 100000; step++) {
        size_t number = pick_below(&state, KEYS);
        struct digest key = digest_of(&number, sizeof number, 0);
        wrong += index_number(&index, key) != model[number];
        if (pick_below(&state, 2)) {
            index_add(&index, key)->number = model[number] = step;
        } else {
            wrong += index_remove(&index, key).number != model[number];
            model[number] = 0;
        }
    }
    size_t held = 0;
    for (size_t i = 0; i < KEYS; i++)
        held += model[i] != 0;
    cr_assert_eq(wrong, 0);
    cr_assert_eq(index.count, held);
    index_free(&index);
}

Test(index, a_seed_keeps_equal_content_apart)
{
    cr_assert(digest_equal(digest_of("ab", 2, 0), digest_of_text("ab")));
    cr_assert_not(digest_equal(digest_of("ab", 2, 1), digest_of("ab", 2, 2)));
    cr_assert(digest_is_known(digest_of("", 0, 0)));
}

Test(index, grows_in_small_parts_and_keeps_every_key)
{
    enum {
        KEYS = 300000
    };
    struct index index = {0};
    for (uint64_t number = 1; number <= KEYS; number++)
        index_add(&index, digest_of_number(number))->number = number;
    for (uint64_t number = 2; number <= KEYS; number += 2)
        index_remove(&index, digest_of_number(number));

    size_t wrong = 0;
    for (uint64_t number = 1; number <= KEYS; number++)
        wrong += index_number(&index, digest_of_number(number)) != (number % 2 ? number : 0);
    uint64_t sum = 0;
    index_each(each, &index)
        sum += each.slot->value.number;
    /* One add copies at most one part, so this bounds how long it takes. */
    for (size_t i = 0; i < index.part_count; i++)
        wrong += index.parts[i].capacity > 2048;
    cr_assert_eq(wrong, 0);
    cr_assert_eq(sum, (uint64_t)KEYS * KEYS / 4);
    index_free(&index);
}
