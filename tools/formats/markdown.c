/* Prints sheets and paragraphs as Markdown, in which the user's text stays plain text. */
#include "formats/sheet.h"

static void print_escaped(const char *text, FILE *out)
{
    for (; *text; text++) {
        if (strchr("\\`*_[]<>|&~$#!@", *text))
            fputc('\\', out);
        fputc(*text, out);
    }
}

/* A name is printed as code, unless it has a character that would end the code or the cell. */
static void print_cell(const char *text, bool is_name, FILE *out)
{
    fputs("| ", out);
    if (is_name && *text && !strpbrk(text, "`|\\"))
        fprintf(out, "`%s`", text);
    else
        print_escaped(text, out);
    fputc(' ', out);
}

void markdown_print_sheet(const struct sheet *sheet, FILE *out)
{
    VECTOR(size_t) used = {0};
    for (size_t i = 0; i < sheet->columns.count; i++) {
        size_t row = 0;
        while (row < sheet->rows && !*sheet_cell(sheet, row, i))
            row++;
        if (row < sheet->rows)
            *APPEND(&used) = i;
    }
    vector_each(i, &used)
        fprintf(out, "| %s ", sheet->columns.items[*i].name);
    fputs("|\n", out);
    vector_each(i, &used)
        fputs(sheet_has_numbers(sheet, *i) ? "| ---: " : "| --- ", out);
    fputs("|\n", out);
    for (size_t row = 0; row < sheet->rows; row++) {
        vector_each(i, &used)
            print_cell(sheet_cell(sheet, row, *i), sheet_has_names(sheet, *i), out);
        fputs("|\n", out);
    }
    free(used.items);
}

void markdown_print_paragraph(const char *printable, FILE *out)
{
    fputs("- ", out);
    print_escaped(printable, out);
    fputc('\n', out);
}
