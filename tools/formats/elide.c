/* Shortens names to fit a column, so that different names still look different. */
#include "formats/elide.h"

#include "base/text.h"
#include "formats/width.h"

#define GAP "..."

enum {
    GAP_WIDTH = sizeof GAP - 1,
    LEAD_IN = 6
};

struct name {
    char **cell;
    char *shown;
};

static int compare_cells(const void *a, const void *b)
{
    return strcmp(*((const struct name *)a)->cell, *((const struct name *)b)->cell);
}

static size_t shared_start(const char *a, const char *b)
{
    size_t length = 0;
    while (a[length] && a[length] == b[length])
        length++;
    return length;
}

static const char *letter_start(const char *text, size_t at)
{
    while (at && (text[at] & 0xc0) == 0x80)
        at--;
    return text + at;
}

static char *head_and_tail(const char *text, size_t width)
{
    size_t tail = (width - GAP_WIDTH) / 3;
    const char *end = text + (strlen(text) > tail ? strlen(text) - tail : 0);
    while (*end && ((*end & 0xc0) == 0x80 || text_width(end) > tail))
        end++;
    return text_format("%.*s" GAP "%s", (int)text_fit(text, width - GAP_WIDTH - tail), text, end);
}

static char *head_and_part(const char *text, size_t width, size_t difference)
{
    size_t head = width / 3;
    size_t room = width - head - GAP_WIDTH;
    size_t lead_in = room / 4 < LEAD_IN ? room / 4 : LEAD_IN;
    const char *part = letter_start(text, difference > lead_in ? difference - lead_in : 0);
    bool ends = text_width(part) <= room || room <= 2 * GAP_WIDTH;
    return text_format("%.*s" GAP "%.*s%s", (int)text_fit(text, head), text,
                       (int)text_fit(part, ends ? room : room - GAP_WIDTH), part, ends ? "" : GAP);
}

/* Returns where the name at `i` first differs from its most similar neighbour in sorted order. */
static size_t difference_of(const struct name *names, size_t count, size_t i)
{
    const char *text = *names[i].cell;
    size_t before = i ? shared_start(text, *names[i - 1].cell) : 0;
    while (++i < count && strcmp(text, *names[i].cell) == 0)
        continue;
    size_t after = i < count ? shared_start(text, *names[i].cell) : 0;
    return before > after ? before : after;
}

static bool repeats(const struct name *names, size_t i)
{
    return i && strcmp(*names[i].cell, *names[i - 1].cell) == 0;
}

/* Shortens look-alike names in another way. The last try adds a number, so it always works. */
static void separate_lookalikes(struct name *names, size_t count, size_t width, bool is_last_try)
{
    struct index uses = {0};
    for (size_t i = 0; i < count; i++)
        SLOT(&uses, digest_of_text(names[i].shown))->number += !repeats(names, i);
    for (size_t i = 0; i < count; i++) {
        char *old = names[i].shown;
        if (text_width(*names[i].cell) <= width || index_number(&uses, digest_of_text(old)) < 2)
            continue;
        if (repeats(names, i)) {
            names[i].shown = must(strdup(names[i - 1].shown));
        } else if (is_last_try) {
            char *number = text_format(" #%zu", i + 1);
            size_t room = width > strlen(number) ? width - strlen(number) : 0;
            names[i].shown = text_format("%.*s%s", (int)text_fit(old, room), old, number);
            free(number);
        } else {
            names[i].shown = head_and_part(*names[i].cell, width, difference_of(names, count, i));
        }
        free(old);
    }
    index_free(&uses);
}

void elide_apart(char **cells, size_t count, size_t stride, size_t width)
{
    struct name *names = must(calloc(count + 1, sizeof *names));
    bool any = false;
    for (size_t i = 0; i < count; i++) {
        char **cell = &cells[i * stride];
        bool fits = text_width(*cell) <= width;
        names[i] = (struct name){cell, fits ? must(strdup(*cell)) : head_and_tail(*cell, width)};
        any |= !fits;
    }
    if (any) {
        qsort(names, count, sizeof *names, compare_cells);
        separate_lookalikes(names, count, width, false);
        separate_lookalikes(names, count, width, true);
    }
    for (size_t i = 0; i < count; i++) {
        free(*names[i].cell);
        *names[i].cell = names[i].shown;
    }
    free(names);
}
