/* Prints a sheet as CSV, in which the user's text never becomes a spreadsheet's formula. */
#include "formats/sheet.h"

static void print_cell(const char *text, enum value_type type, FILE *out)
{
    char first = text[strspn(text, " ")];
    bool is_formula = type_is_text(type) && first && strchr("=+-@", first);
    bool quoted = is_formula || strpbrk(text, "\",;");
    fputs(is_formula ? "\"'" : quoted ? "\"" : "", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputs(quoted ? "\"" : "", out);
}

void csv_print_sheet(const struct sheet *sheet, FILE *out)
{
    for (size_t line = 0; line <= sheet->rows; line++) {
        for (size_t i = 0; i < sheet->columns.count; i++) {
            print_cell(line ? sheet_cell(sheet, line - 1, i) : sheet->columns.items[i].name,
                       sheet->columns.items[i].column->type, out);
            fputc(i + 1 < sheet->columns.count ? ',' : '\n', out);
        }
    }
}
