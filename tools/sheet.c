#include "sheet.h"

#include <inttypes.h>
#include <libsmartcols/libsmartcols.h>
#include <sys/ioctl.h>
#include <unistd.h>

void sheet_take(struct sheet *sheet, char *text)
{
    *APPEND(&sheet->cells) = text;
}

void sheet_add(struct sheet *sheet, const char *text)
{
    sheet_take(sheet, must(strdup(text ? text : "")));
}

static size_t column_count(const struct sheet *sheet)
{
    size_t count = 0;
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

static void print_table(const struct sheet *sheet, FILE *out)
{
    size_t columns = column_count(sheet);
    size_t width = terminal_width(out);
    struct libscols_table *table = must(scols_new_table());
    scols_table_set_column_separator(table, "  ");
    scols_table_set_termforce(table, width ? SCOLS_TERMFORCE_ALWAYS : SCOLS_TERMFORCE_NEVER);
    if (width)
        scols_table_set_termwidth(table, width);

    static const int flags[] = {[COLUMN_NUMBER] = SCOLS_FL_RIGHT,
                                [COLUMN_PROSE] = SCOLS_FL_WRAP,
                                [COLUMN_NAME] = SCOLS_FL_WRAP};
    for (size_t i = 0; i < columns; i++)
        must(scols_table_new_column(table, sheet->columns[i].title, 0,
                                    flags[sheet->columns[i].kind]));
    struct libscols_line *line = NULL;
    for (size_t i = 0; i < sheet->cells.count; i++) {
        if (i % columns == 0)
            line = must(scols_table_new_line(table, NULL));
        scols_line_refer_data(line, i % columns, text_printable(sheet->cells.items[i]));
    }
    scols_table_set_stream(table, out);
    scols_print_table(table);
    scols_unref_table(table);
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
    for (size_t i = 0; i < columns; i++)
        fprintf(out, "| %s ", sheet->columns[i].title);
    fputs("|\n", out);
    for (size_t i = 0; i < columns; i++)
        fputs(sheet->columns[i].kind == COLUMN_NUMBER ? "| ---: " : "| --- ", out);
    fputs("|\n", out);
    for (size_t i = 0; i < sheet->cells.count; i++) {
        fputs("| ", out);
        print_markdown_cell(sheet->cells.items[i], sheet->columns[i % columns].kind, out);
        fputs(i % columns == columns - 1 ? " |\n" : " ", out);
    }
}

/* A spreadsheet would take these first characters for a formula. */
static void print_csv_cell(const char *cell, enum column_kind kind, FILE *out)
{
    char *text = text_printable(cell);
    char first = text[strspn(text, " ")];
    bool is_formula = kind != COLUMN_NUMBER && first && strchr("=+-@", first);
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
    for (size_t i = 0; i < sheet->cells.count; i++) {
        print_csv_cell(sheet->cells.items[i], sheet->columns[i % columns].kind, out);
        fputc(i % columns == columns - 1 ? '\n' : ',', out);
    }
}

void sheet_print(struct sheet *sheet, FILE *out, enum format format)
{
    if (format == FORMAT_CSV) {
        print_csv(sheet, out);
    } else if (sheet->cells.count) {
        fputc('\n', out);
        (format == FORMAT_MARKDOWN ? print_markdown : print_table)(sheet, out);
    }
    vector_each(cell, &sheet->cells)
        free(*cell);
    free(sheet->cells.items);
}

static void print_wrapped(const char *text, size_t width, FILE *out)
{
    while (width && strlen(text) > width) {
        const char *space = memrchr(text, ' ', width + 1);
        size_t length = space && space > text ? (size_t)(space - text) : width;
        while (length > 1 && (text[length] & 0xc0) == 0x80) /* inside a UTF-8 character */
            length--;
        fprintf(out, "%.*s\n", (int)length, text);
        text += length + (text[length] == ' ');
    }
    fprintf(out, "%s\n", text);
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

char *count_text(uint64_t count, enum format format)
{
    if (count < 1000 || format == FORMAT_CSV)
        return text_format("%" PRIu64, count);
    char *text = count_text(count / 1000, format);
    text_join(&text, ",", text_format("%03" PRIu64, count % 1000));
    return text;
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
