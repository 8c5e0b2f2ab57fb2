/* Writes the figures of both sides of `kprof diff` for people. */
#include "commands/diff/words.h"

char *signed_text(int64_t number, bool is_time)
{
    const char *sign = number < 0 ? "-" : "+";
    return !number
               ? text_format("0")
               : text_format("%s%s", sign,
                             is_time ? DURATION_TEXT(llabs(number)) : COUNT_TEXT(llabs(number)));
}

static char *with_percent(const struct measure *measure, bool is_time)
{
    char *text = signed_text(measure->growth, is_time);
    if (!measure->sides[OLD])
        return text;
    double percent = 100.0 * (double)measure->growth / (double)measure->sides[OLD];
    text_join(&text, ", ",
              percent >= 100 ? text_format("%+.0f%%", percent)
                             : text_format("%+.*g%%", is_time ? 3 : 4, percent));
    return text;
}

static char *with_remark(char *text, char *remark)
{
    if (remark)
        text_append(&text, " ", "(%s)", remark);
    free(remark);
    return text;
}

char *growth_text(const struct measure *count)
{
    char *text =
        text_format("%s to %s", COUNT_TEXT(count->sides[OLD]), COUNT_TEXT(count->sides[NEW]));
    if (count->growth)
        return with_remark(text, with_percent(count, false));
    return with_remark(text, count->sides[OLD] == count->sides[NEW]
                                 ? NULL
                                 : text_format("within the error of scaling"));
}

char *bytes_growth_text(const struct measure *bytes)
{
    char *text =
        text_format("%s to %s", BYTES_TEXT(bytes->sides[OLD]), BYTES_TEXT(bytes->sides[NEW]));
    double percent = 100 * (fraction_of(bytes->sides[NEW], bytes->sides[OLD]) - 1);
    bool has_percent = bytes->growth && bytes->sides[OLD];
    return with_remark(text, !has_percent     ? NULL
                             : percent >= 100 ? text_format("%+.0f%%", percent)
                                              : text_format("%+.3g%%", percent));
}

char *side_time_text(const struct change *change, enum side side)
{
    const struct figures *figures = &change->figures[side];
    if (!figures->timed && !figures->gpu_ns)
        return figures->count ? NULL : text_format("0");
    return text_format("%s%s", figures->timed < figures->count ? ">" : "",
                       DURATION_TEXT(change->time.sides[side]));
}

char *time_growth_text(const struct change *change)
{
    const struct measure *time = &change->time;
    char *text = NULL;
    for (enum side side = OLD; side < SIDES; side++)
        text_join(&text, " to ", side_time_text(change, side) ?: text_format("not measured"));
    if (!time->is_known)
        return with_remark(text, text_format("cannot be compared"));
    if (!time->growth)
        return with_remark(
            text,
            time->error ? text_format("within the error of %s", DURATION_TEXT(time->error)) : NULL);
    char *remark = with_percent(time, true);
    if (time->error)
        text_append(&remark, ", ", "error %s", DURATION_TEXT(time->error));
    return with_remark(text, remark);
}

char *pair_text(char *old, char *new)
{
    if (!old && !new)
        return NULL;
    char *text = old && new &&strcmp(old, new) == 0
                     ? text_format("%s", old)
                     : text_format("%s -> %s", old ? old : "?", new ? new : "?");
    free(old);
    free(new);
    return text;
}
