/* Prints tables and paragraphs as text, Markdown or CSV, whichever the user asked for. */
#include "formats/print.h"

#include "formats/text.h"

void print_sheet(struct sheet sheet, FILE *out)
{
    if (sheet.format == FORMAT_CSV) {
        csv_print_sheet(&sheet, out);
    } else if (sheet.cells.count) {
        fputc('\n', out);
        if (sheet.format == FORMAT_MARKDOWN)
            markdown_print_sheet(&sheet, out);
        else
            terminal_print_sheet(&sheet, out);
        if (sheet.left_out && sheet.format == FORMAT_MARKDOWN)
            fputc('\n', out);
        if (sheet.left_out)
            print_paragraph(out, sheet.format, "... and %s; --top 0 shows all",
                            COUNTED(sheet.left_out, "more row", "more rows"));
    }
    sheet_free(&sheet);
}

void print_table(const struct table *table, struct value rows, const struct view *view, FILE *out)
{
    print_sheet(sheet_of(table, rows, view), out);
}

void print_and_free(FILE *out, enum format format, char *text)
{
    char *printable = text_printable(text);
    (format == FORMAT_MARKDOWN ? markdown_print_paragraph : terminal_print_paragraph)(printable,
                                                                                      out);
    free(printable);
    free(text);
}

void print_paragraph(FILE *out, enum format format, const char *pattern, ...)
{
    va_list arguments;
    va_start(arguments, pattern);
    print_and_free(out, format, text_format_list(pattern, arguments));
    va_end(arguments);
}

FILE *start_paragraphs(FILE *out, enum format format)
{
    if (format == FORMAT_CSV)
        return stderr;
    fputc('\n', out);
    return out;
}

void print_notes(FILE *out, enum format format, const text_list *notes)
{
    if (notes->count)
        out = start_paragraphs(out, format);
    vector_each(note, notes)
        print_paragraph(out, format, "Note: %s", *note);
}
