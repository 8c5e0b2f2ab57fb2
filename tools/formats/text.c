/* Prints sheets and paragraphs as plain text that fits the terminal's width. */
#include "formats/text.h"

#include "formats/elide.h"
#include "formats/width.h"

#include <sys/ioctl.h>

enum {
    NARROWEST_COLUMN = 8,
    READABLE_NAME = 28,
    COMFORTABLE_NAME = 56
};

/* Returns 0 if lines may have any length. */
static size_t terminal_width(FILE *out)
{
    const char *columns = getenv("COLUMNS");
    long asked = columns ? strtol(columns, NULL, 10) : 0;
    struct winsize size = {0};
    if (ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col)
        return size.ws_col;
    return asked > 0 ? (size_t)asked : 0;
}

static size_t larger(size_t a, size_t b)
{
    return a > b ? a : b;
}

/* The width of a row in which no name is wider than `widest_name`. */
static size_t row_width(const struct sheet *sheet, const size_t *widths, size_t widest_name)
{
    size_t total = 0;
    for (size_t i = 0; i < sheet->columns.count; i++) {
        size_t width =
            sheet_has_names(sheet, i) && widths[i] > widest_name ? widest_name : widths[i];
        total += width ? width + (total ? COLUMN_GAP : 0) : 0;
    }
    return total;
}

/* Details to the right of the names matter least, so they go while names are still long. */
static void drop_details(const struct sheet *sheet, size_t *widths, size_t room)
{
    size_t name_width = COMFORTABLE_NAME;
    for (size_t i = sheet->columns.count; i-- > 0;) {
        if (sheet_has_names(sheet, i))
            name_width = READABLE_NAME;
        if (sheet->columns.items[i].column->is_detail &&
            row_width(sheet, widths, name_width) > room)
            widths[i] = 0;
    }
}

/* Takes one character from the widest column of text. Names tell rows apart, so they count less. */
static bool narrow_widest(const struct sheet *sheet, size_t *widths)
{
    size_t *widest = NULL;
    size_t most = 0;
    for (size_t i = 0; i < sheet->columns.count; i++) {
        size_t weight = widths[i] * (sheet_has_names(sheet, i) ? 2 : 3);
        if (!sheet_has_numbers(sheet, i) && widths[i] > NARROWEST_COLUMN &&
            widths[i] > strlen(sheet->columns.items[i].name) && weight > most) {
            widest = &widths[i];
            most = weight;
        }
    }
    if (widest)
        --*widest;
    return widest;
}

size_t *sheet_fit(struct sheet *sheet, size_t room, size_t least_number)
{
    size_t columns = sheet->columns.count;
    size_t *widths = must(calloc(columns, sizeof *widths));
    for (size_t i = 0; i < sheet->cells.count; i++) {
        char *cell = text_for_terminal(sheet->cells.items[i]);
        free(sheet->cells.items[i]);
        sheet->cells.items[i] = cell;
        size_t column = i % columns;
        size_t least = sheet_has_numbers(sheet, column) ? least_number : 0;
        if (*cell)
            widths[column] = larger(larger(widths[column], text_width(cell)),
                                    larger(least, strlen(sheet->columns.items[column].name)));
    }
    if (room)
        drop_details(sheet, widths, room);
    while (room && row_width(sheet, widths, SIZE_MAX) > room && narrow_widest(sheet, widths))
        continue;
    for (size_t i = 0; i < columns; i++)
        if (sheet_has_names(sheet, i) && widths[i])
            elide_apart(sheet->cells.items + i, sheet->rows, columns, widths[i]);
    return widths;
}

/* Prints as much of each text as fits, and moves `texts` past that. True if any text is left. */
static bool print_line(const struct sheet *sheet, const size_t *widths, const char **texts,
                       FILE *out)
{
    size_t spaces = 0; /* printed only before more text, so that no line ends in spaces */
    bool has_more = false;
    for (size_t i = 0; i < sheet->columns.count; i++) {
        if (!widths[i])
            continue;
        size_t length = text_break(texts[i], widths[i]);
        char *piece = must(strndup(texts[i], length));
        size_t padding = widths[i] > text_width(piece) ? widths[i] - text_width(piece) : 0;
        size_t before = sheet_has_numbers(sheet, i) ? padding : 0;
        if (length)
            fprintf(out, "%*s%s", (int)(spaces + before), "", piece);
        spaces = (length ? padding - before : spaces + padding) + COLUMN_GAP;
        free(piece);
        texts[i] += length + (texts[i][length] == ' ');
        has_more |= *texts[i] != '\0';
    }
    fputc('\n', out);
    return has_more;
}

void terminal_print_sheet(struct sheet *sheet, FILE *out)
{
    size_t *widths = sheet_fit(sheet, terminal_width(out), 0);
    const char **texts = must(calloc(sheet->columns.count, sizeof *texts));
    for (size_t line = 0; line <= sheet->rows; line++) {
        for (size_t i = 0; i < sheet->columns.count; i++)
            texts[i] = line ? sheet_cell(sheet, line - 1, i) : sheet->columns.items[i].name;
        while (print_line(sheet, widths, texts, out))
            continue;
    }
    free((void *)texts);
    free(widths);
}

void terminal_print_paragraph(const char *printable, FILE *out)
{
    size_t width = terminal_width(out);
    do {
        size_t length = text_break(printable, width);
        fprintf(out, "%.*s\n", (int)length, printable);
        printable += length + (printable[length] == ' ');
    } while (*printable);
}
