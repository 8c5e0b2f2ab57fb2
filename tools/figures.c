#include "figures.h"

#include <inttypes.h>

char *count_text(uint64_t count, enum format format)
{
    if (count == COUNT_UNKNOWN)
        return text_format("%s", "");
    if (count < 1000 || format == FORMAT_CSV)
        return text_format("%" PRIu64, count);
    char *text = count_text(count / 1000, format);
    text_join(&text, ",", text_format("%03" PRIu64, count % 1000));
    return text;
}

char *count_unless_zero(uint64_t count, enum format format)
{
    return count ? count_text(count, format) : text_format("%s", "");
}

char *counted(uint64_t count, const char *one, const char *many)
{
    char *text = count_text(count, FORMAT_TABLE);
    text_join(&text, " ", text_format("%s", plural(count, one, many)));
    return text;
}

char *share_text(uint64_t part, uint64_t whole, enum format format)
{
    double share = whole ? (double)part / (double)whole : 0;
    if (format == FORMAT_CSV)
        return text_format("%.6g", share);
    return part && share < 0.0005 ? text_format("<0.1%%") : text_format("%.1f%%", 100 * share);
}

char *duration_text(uint64_t ns)
{
    if (ns < 1000)
        return text_format("%" PRIu64 " ns", ns);
    if (ns < 1000000)
        return text_format("%.1f us", (double)ns / 1e3);
    return ns < 1000000000 ? text_format("%.1f ms", (double)ns / 1e6)
                           : text_format("%.2f s", (double)ns / 1e9);
}

void text_join(char **text, const char *separator, char *more)
{
    char *joined =
        *text && **text ? text_format("%s%s%s", *text, separator, more) : must(strdup(more));
    free(*text);
    free(more);
    *text = joined;
}

char *bytes_text(uint64_t bytes)
{
    static const char *const units[] = {"KiB", "MiB", "GiB", "TiB", "PiB", "EiB"};
    if (bytes < 1024)
        return text_format("%" PRIu64 " B", bytes);
    double amount = (double)bytes / 1024;
    size_t unit = 0;
    for (; amount >= 1024; unit++)
        amount /= 1024;
    return text_format("%.1f %s", amount, units[unit]);
}
