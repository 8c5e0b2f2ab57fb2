/* Writes counts, times, sizes and shares for people to read. */
#include "base/number.h"

#include "base/text.h"

#include <inttypes.h>
#include <stdio.h>

__attribute__((format(printf, 1, 2))) static struct number_text printed(const char *format, ...)
{
    struct number_text result;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(result.text, sizeof result.text, format, arguments);
    va_end(arguments);
    return result;
}

struct number_text number_count(uint64_t count)
{
    return count < 1000 ? printed("%" PRIu64, count)
                        : printed("%s,%03" PRIu64, COUNT_TEXT(count / 1000), count % 1000);
}

struct number_text number_counted(uint64_t count, const char *one, const char *many)
{
    return printed("%s %s", COUNT_TEXT(count), plural(count, one, many));
}

struct number_text number_duration(uint64_t ns)
{
    if (ns < 1000)
        return printed("%" PRIu64 " ns", ns);
    /* A time that would round up to 1000.0 takes the next unit. */
    if (ns < 999950)
        return printed("%.1f us", (double)ns / 1e3);
    return ns < 999950000 ? printed("%.1f ms", (double)ns / 1e6)
                          : printed("%.2f s", (double)ns / 1e9);
}

struct number_text number_bytes(uint64_t bytes)
{
    if (bytes < 1024)
        return printed("%" PRIu64 " B", bytes);
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    return printed("%.1f %ciB", amount, "KMGTPE"[unit]);
}

struct number_text number_share(double fraction)
{
    return fraction > 0 && fraction < 0.0005 ? printed("<0.1%%")
                                             : printed("%.1f%%", 100 * fraction);
}
