/* Tests how counts, times, sizes and shares are written for people. */
#include "base/number.h"

#include <criterion/criterion.h>

static void expect(struct number_text written, const char *wanted)
{
    cr_expect_str_eq(written.text, wanted);
}

Test(numbers, counts)
{
    expect(number_count(0), "0");
    expect(number_count(999), "999");
    expect(number_count(1000007), "1,000,007");
    expect(number_count(UINT64_MAX), "18,446,744,073,709,551,615");
    expect(number_counted(1, "sync", "syncs"), "1 sync");
    expect(number_counted(2000, "sync", "syncs"), "2,000 syncs");
}

Test(numbers, a_time_takes_the_unit_that_fits)
{
    expect(number_duration(999), "999 ns");
    expect(number_duration(1000), "1.0 us");
    expect(number_duration(999949), "999.9 us");
    expect(number_duration(999951), "1.0 ms");
    expect(number_duration(999999999), "1.00 s");
    expect(number_duration(12500000), "12.5 ms");
    expect(number_duration(348295500000), "348.30 s");
}

Test(numbers, sizes_and_shares)
{
    expect(number_bytes(744), "744 B");
    expect(number_bytes(49152), "48.0 KiB");
    expect(number_bytes(UINT64_MAX), "16.0 EiB");
    expect(number_share(0), "0.0%");
    expect(number_share(1e-9), "<0.1%");
    expect(number_share(0.125), "12.5%");
}
