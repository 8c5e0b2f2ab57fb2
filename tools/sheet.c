#include "sheet.h"

#include "elide.h"
#include "width.h"

#include <libsmartcols/libsmartcols.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define COLUMN_GAP "  "

enum {
    NARROWEST_COLUMN = 8,
    READABLE_NAME = 28
};

void sheet_take(struct sheet *sheet, char *text)
{
    *APPEND(&sheet->cells) = text;
}

void sheet_add(struct sheet *sheet, const char *text)
{
    sheet_take(sheet, must(strdup(text ? text : "")));
}

/* At least one. */
static size_t column_count(const struct sheet *sheet)
{
    size_t count = 1;
    while (sheet->columns[count].title)
        count++;
    return count;
}

/* 0 where lines may be of any length. */
static size_t terminal_width(FILE *out)
{
    const char *columns = getenv("COLUMNS");
    long asked = columns ? strtol(columns, NULL, 10) : 0;
    struct winsize size = {0};
    if (ioctl(fileno(out), TIOCGWINSZ, &size) == 0 && size.ws_col)
        return size.ws_col;
    return asked > 0 ? (size_t)asked : 0;
}

static bool is_number(enum column_kind kind)
{
    return kind == COLUMN_NUMBER || kind == COLUMN_DETAIL;
}

/* Gives the width that is needed then. */
static size_t drop_details(const struct sheet *sheet, size_t *widths, size_t needed, size_t room)
{
    size_t columns = column_count(sheet);
    for (size_t i = 0; i < columns; i++)
        if (sheet->columns[i].kind == COLUMN_NAME && widths[i] > READABLE_NAME)
            room += widths[i] - READABLE_NAME;
    for (size_t i = columns; i-- > 0 && needed > room;) {
        if (sheet->columns[i].kind == COLUMN_DETAIL && widths[i]) {
            needed -= widths[i] + strlen(COLUMN_GAP);
            widths[i] = 0;
        }
    }
    return needed;
}

/* A column that is empty all the way down gets no width, and is left out. */
static void fit_widths(const struct sheet *sheet, size_t *widths, size_t room)
{
    size_t columns = column_count(sheet);
    size_t needed = 0;
    for (size_t i = 0; i < sheet->cells.count; i++) {
        size_t width = text_width(sheet->cells.items[i]);
        if (width > widths[i % columns])
            widths[i % columns] = width;
    }
    for (size_t i = 0; i < columns; i++) {
        if (widths[i] && widths[i] < strlen(sheet->columns[i].title))
            widths[i] = strlen(sheet->columns[i].title);
        needed += widths[i] ? widths[i] + (needed ? strlen(COLUMN_GAP) : 0) : 0;
    }
    if (room)
        needed = drop_details(sheet, widths, needed, room);
    /* Names are what tells rows apart, so they give way last. */
    for (; room && needed > room; needed--) {
        size_t *widest = NULL;
        size_t most = 0;
        for (size_t i = 0; i < columns; i++) {
            enum column_kind kind = sheet->columns[i].kind;
            size_t weight = widths[i] * (kind == COLUMN_NAME ? 2 : 3);
            if (!is_number(kind) && widths[i] > NARROWEST_COLUMN &&
                widths[i] > strlen(sheet->columns[i].title) && weight > most) {
                widest = &widths[i];
                most = weight;
            }
        }
        if (!widest)
            break;
        --*widest;
    }
}

/* As many lines as its longest cell needs. */
static void add_row(struct libscols_table *table, char *const *cells, const size_t *widths,
                    size_t columns)
{
    size_t *done = must(calloc(columns, sizeof *done));
    for (bool more = true; more;) {
        struct libscols_line *line = must(scols_table_new_line(table, NULL));
        more = false;
        for (size_t i = 0; i < columns; i++) {
            const char *rest = cells[i] + done[i];
            size_t length = text_break(rest, widths[i]);
            scols_line_refer_data(line, i, must(strndup(rest, length)));
            done[i] += length + (rest[length] == ' ');
            more |= cells[i][done[i]] != '\0';
        }
    }
    free(done);
}

static void print_table(struct sheet *sheet, FILE *out)
{
    size_t columns = column_count(sheet);
    size_t *widths = must(calloc(columns, sizeof *widths));
    vector_each(cell, &sheet->cells) {
        /* libsmartcols never returns from bytes that the locale cannot decode. */
        char *printable = text_for_terminal(*cell);
        free(*cell);
        *cell = printable;
    }
    fit_widths(sheet, widths, terminal_width(out));

    for (size_t i = 0; i < columns; i++)
        if (sheet->columns[i].kind == COLUMN_NAME)
            elide_apart(sheet->cells.items + i, sheet->cells.count / columns, columns, widths[i]);

    struct libscols_table *table = must(scols_new_table());
    scols_table_set_column_separator(table, COLUMN_GAP);
    scols_table_enable_noencoding(table, true); /* the cells are escaped already */
    scols_table_set_termforce(table, SCOLS_TERMFORCE_NEVER);
    for (size_t i = 0; i < columns; i++) {
        int flags = !widths[i]                          ? SCOLS_FL_HIDDEN
                    : is_number(sheet->columns[i].kind) ? SCOLS_FL_RIGHT
                                                        : 0;
        must(scols_table_new_column(table, sheet->columns[i].title, 0, flags));
    }
    for (size_t row = 0; row < sheet->cells.count; row += columns)
        add_row(table, sheet->cells.items + row, widths, columns);
    scols_table_set_stream(table, out);
    scols_print_table(table);
    scols_unref_table(table);
    free(widths);
}

static void print_markdown_text(const char *text, FILE *out)
{
    for (; *text; text++) {
        if (strchr("\\`*_[]<>|&~$#!@", *text))
            fputc('\\', out);
        fputc(*text, out);
    }
}

/* Code spans need no escapes but the table's own, and a backtick would end one. */
static void print_markdown_cell(const char *cell, enum column_kind kind, FILE *out)
{
    char *text = text_printable(cell);
    if (kind == COLUMN_NAME && *text && !strpbrk(text, "`|\\"))
        fprintf(out, "`%s`", text);
    else
        print_markdown_text(text, out);
    free(text);
}

static void print_markdown(const struct sheet *sheet, FILE *out)
{
    size_t columns = column_count(sheet);
    bool *is_used = must(calloc(columns, sizeof *is_used));
    for (size_t row = 0; row < sheet->cells.count; row += columns)
        for (size_t i = 0; i < columns; i++)
            is_used[i] |= *sheet->cells.items[row + i] != '\0';

    for (size_t i = 0; i < columns; i++)
        if (is_used[i])
            fprintf(out, "| %s ", sheet->columns[i].title);
    fputs("|\n", out);
    for (size_t i = 0; i < columns; i++)
        if (is_used[i])
            fputs(is_number(sheet->columns[i].kind) ? "| ---: " : "| --- ", out);
    fputs("|\n", out);
    for (size_t row = 0; row < sheet->cells.count; row += columns) {
        for (size_t i = 0; i < columns; i++) {
            if (is_used[i]) {
                fputs("| ", out);
                print_markdown_cell(sheet->cells.items[row + i], sheet->columns[i].kind, out);
                fputc(' ', out);
            }
        }
        fputs("|\n", out);
    }
    free(is_used);
}

/* A spreadsheet would take these first characters for a formula. */
static void print_csv_cell(const char *cell, enum column_kind kind, FILE *out)
{
    char *text = text_printable(cell);
    char first = text[strspn(text, " ")];
    bool is_formula = !is_number(kind) && first && strchr("=+-@", first);
    bool quoted = is_formula || strpbrk(text, "\",;");
    fputs(is_formula ? "\"'" : quoted ? "\"" : "", out);
    for (const char *at = text; *at; at++) {
        if (*at == '"')
            fputc('"', out);
        fputc(*at, out);
    }
    fputs(quoted ? "\"" : "", out);
    free(text);
}

static void print_csv(const struct sheet *sheet, FILE *out)
{
    size_t columns = column_count(sheet);
    for (size_t i = 0; i < columns; i++)
        fprintf(out, "%s%c", sheet->columns[i].title, i == columns - 1 ? '\n' : ',');
    for (size_t row = 0; row < sheet->cells.count; row += columns) {
        for (size_t i = 0; i < columns; i++) {
            print_csv_cell(sheet->cells.items[row + i], sheet->columns[i].kind, out);
            fputc(i == columns - 1 ? '\n' : ',', out);
        }
    }
}

void sheet_print(struct sheet *sheet, FILE *out, enum format format)
{
    if (format == FORMAT_CSV) {
        print_csv(sheet, out);
    } else if (sheet->cells.count) {
        fputc('\n', out);
        if (format == FORMAT_MARKDOWN)
            print_markdown(sheet, out);
        else
            print_table(sheet, out);
    }
    vector_each(cell, &sheet->cells)
        free(*cell);
    free(sheet->cells.items);
}

static void print_wrapped(const char *text, size_t width, FILE *out)
{
    do {
        size_t length = text_break(text, width);
        fprintf(out, "%.*s\n", (int)length, text);
        text += length + (text[length] == ' ');
    } while (*text);
}

void print_paragraph(FILE *out, enum format format, char *text)
{
    char *printable = text_printable(text);
    if (format == FORMAT_MARKDOWN) {
        fputs("- ", out);
        print_markdown_text(printable, out);
        fputc('\n', out);
    } else {
        print_wrapped(printable, terminal_width(out), out);
    }
    free(printable);
    free(text);
}

void print_notes(FILE *out, enum format format, const struct census *census)
{
    if (format == FORMAT_CSV)
        out = stderr;
    else if (census->notes.count)
        fputc('\n', out);
    vector_each(note, &census->notes)
        print_paragraph(out, format, text_format("Note: %s", *note));
}
