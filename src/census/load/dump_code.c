/* Finds the function and the source line of an address, in a cubin that the driver relocated. */
#include "census/load/dump_code.h"

#include "base/text.h"

#include <elfutils/libdw.h>
#include <fnmatch.h>

enum {
    SYMBOL_IS_KERNEL = 0x10, /* a bit of st_other */
    LONGEST_NAME = 1 << 16,
    MOST_INLINED_CALLS = 64,
    MOST_TABLE_BYTES = 64 << 20,
    MOST_LINE_BYTES = 16 << 20 /* libdw can make a row of 50 bytes from each */
};

static char *name_of(struct dump_file *cubin, const Elf64_Shdr *table, const Elf64_Sym *symbol)
{
    Elf64_Shdr names;
    if (!dump_section(cubin, table->sh_link, &names) || symbol->st_name >= names.sh_size)
        return NULL;
    names.sh_offset += symbol->st_name;
    names.sh_size -= symbol->st_name;
    names.sh_size = names.sh_size < LONGEST_NAME ? names.sh_size : LONGEST_NAME;
    char *raw = dump_content(cubin, &names, LONGEST_NAME);
    char *name = raw && *raw ? text_valid(raw) : NULL;
    free(raw);
    return name;
}

static bool find_function(struct dump_file *cubin, const Elf64_Shdr *table,
                          const Elf64_Sym *symbols, struct code_place *place)
{
    const Elf64_Sym *inner = NULL;
    const Elf64_Sym *kernel = NULL;
    for (const Elf64_Sym *at = symbols; at < symbols + table->sh_size / sizeof *at; at++) {
        /* A function that was never loaded has no address. */
        if (ELF64_ST_TYPE(at->st_info) != STT_FUNC || !at->st_value ||
            place->address < at->st_value || place->address - at->st_value >= at->st_size)
            continue;
        if (!inner || at->st_value > inner->st_value)
            inner = at;
        if (at->st_other & SYMBOL_IS_KERNEL)
            kernel = at;
    }
    if (!inner || !(place->function = name_of(cubin, table, inner)))
        return false;
    if (kernel) {
        place->kernel = name_of(cubin, table, kernel);
        place->kernel_address = kernel->st_value;
    }
    return true;
}

static bool find_section(struct dump_file *cubin, const char *name, Elf64_Shdr *section)
{
    Elf64_Shdr table;
    uint64_t index = cubin->header.e_shstrndx;
    if (index == SHN_XINDEX && dump_section(cubin, 0, &table))
        index = table.sh_link;
    char *names =
        dump_section(cubin, index, &table) ? dump_content(cubin, &table, MOST_TABLE_BYTES) : NULL;
    bool found = false;
    for (index = 0; names && !found && dump_next(cubin, SHT_PROGBITS, &index, section);)
        found = section->sh_name < table.sh_size && strcmp(names + section->sh_name, name) == 0;
    free(names);
    return found;
}

/* libdw gets a file with only the line table. From a whole cubin it would also inflate compressed
 * sections, and open the files that they name. */
static char *line_table_file(struct dump_file *cubin, size_t *size)
{
    struct start {
        Elf64_Ehdr header;
        Elf64_Shdr sections[3];
        char names[24];
    } start = {.header = {.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB,
                                      EV_CURRENT},
                          .e_type = ET_EXEC,
                          .e_version = EV_CURRENT,
                          .e_shoff = offsetof(struct start, sections),
                          .e_ehsize = sizeof(Elf64_Ehdr),
                          .e_shentsize = sizeof(Elf64_Shdr),
                          .e_shnum = 3,
                          .e_shstrndx = 1},
               .sections[1] = {.sh_type = SHT_STRTAB,
                               .sh_offset = offsetof(struct start, names),
                               .sh_size = sizeof start.names},
               .names = "\0.debug_line"};
    Elf64_Shdr lines;
    if (!find_section(cubin, start.names + 1, &lines) || lines.sh_size > MOST_LINE_BYTES)
        return NULL;
    start.sections[2] = (Elf64_Shdr){
        .sh_name = 1, .sh_type = SHT_PROGBITS, .sh_offset = sizeof start, .sh_size = lines.sh_size};
    *size = sizeof start + lines.sh_size;
    char *file = memcpy(must(malloc(*size)), &start, sizeof start);
    if (dump_read(cubin, lines.sh_offset, file + sizeof start, lines.sh_size))
        return file;
    free(file);
    return NULL;
}

/* Whether the row is inside a function of the toolkit such as __ldg or atomicAdd. */
static bool is_intrinsic(Dwarf_Line *row)
{
    static const char *const headers[] = {"*/crt/*.hpp",
                                          "*/cuda_bf16.hpp",
                                          "*/cuda_fp[0-9]*.hpp",
                                          "*/sm_[0-9]*.hpp",
                                          "*/device_atomic_functions.hpp",
                                          "*/vector_functions.hpp"};
    for (size_t i = 0; i < sizeof headers / sizeof *headers; i++)
        if (fnmatch(headers[i], dwarf_linesrc(row, NULL, NULL) ?: "", 0) == 0)
            return true;
    return false;
}

static bool ends_sequence(Dwarf_Lines *lines, size_t row)
{
    bool is_end = true;
    dwarf_lineendsequence(dwarf_onesrcline(lines, row), &is_end);
    return is_end;
}

static Dwarf_Addr address_of(Dwarf_Lines *lines, size_t row)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(lines, row), &address);
    return address;
}

/* An inlined call gives one address several rows, the innermost last. Returns the number of rows up
 * to that one, or 0 if the address has none. */
static size_t rows_up_to(Dwarf_Lines *lines, size_t count, uint64_t address)
{
    size_t end = 0;
    for (size_t high = count; end < high;) {
        size_t middle = (end + high) / 2;
        if (address_of(lines, middle) <= address)
            end = middle + 1;
        else
            high = middle;
    }
    return end && !ends_sequence(lines, end - 1) ? end : 0;
}

/* Returns the row of the call that `row` was inlined into, or `row` itself. The compiler counts
 * that row from `first`, the start of the function's sequence, but libdw from the table's start. */
static size_t caller_of(Dwarf_Lines *lines, size_t first, size_t row)
{
    const Dwarf_Line *context = dwarf_linecontext(lines, dwarf_onesrcline(lines, row));
    size_t low = 0;
    for (size_t high = row - first; context && low < high;) {
        size_t middle = (low + high) / 2;
        const Dwarf_Line *line = dwarf_onesrcline(lines, middle);
        if (line == context)
            return first + middle;
        if (line < context)
            low = middle + 1;
        else
            high = middle;
    }
    return row;
}

static char *line_text(Dwarf_Line *row)
{
    const char *file = dwarf_linesrc(row, NULL, NULL);
    int number = 0;
    dwarf_lineno(row, &number);
    if (!file || number <= 0)
        return NULL;
    char *text = text_printable(basename(file));
    text_append(&text, "", ":%d", number);
    return text;
}

static void find_line(Dwarf_Lines *lines, size_t count, struct code_place *place)
{
    size_t end = rows_up_to(lines, count, place->address);
    if (!end)
        return;
    size_t first = end - 1;
    while (first && !ends_sequence(lines, first - 1))
        first--;
    size_t inner = end - 1;
    size_t outer = inner;
    for (int depth = 0; depth < MOST_INLINED_CALLS; depth++) {
        size_t caller = caller_of(lines, first, outer);
        if (caller == outer)
            break;
        outer = caller;
        if (is_intrinsic(dwarf_onesrcline(lines, inner)))
            inner = outer;
    }
    place->line = line_text(dwarf_onesrcline(lines, inner));
    if (place->line && outer != inner)
        place->inlined_from = line_text(dwarf_onesrcline(lines, outer));
}

static void find_lines(struct dump_file *cubin, struct code_place **places, size_t count)
{
    size_t size;
    char *file = line_table_file(cubin, &size);
    elf_version(EV_CURRENT);
    Elf *elf = file ? elf_memory(file, size) : NULL;
    Dwarf *dwarf = elf ? dwarf_begin_elf(elf, DWARF_C_READ, NULL) : NULL;
    Dwarf_CU *unit = NULL;
    Dwarf_Lines *lines;
    size_t rows;
    /* With -lineinfo there are no compilation units, so the tables are read one after another. */
    for (Dwarf_Off at = 0, next;
         dwarf && dwarf_next_lines(dwarf, at, &next, &unit, NULL, NULL, &lines, &rows) == 0;
         at = next)
        for (size_t i = 0; i < count; i++)
            if (!places[i]->line)
                find_line(lines, rows, places[i]);
    dwarf_end(dwarf);
    elf_end(elf);
    free(file);
}

void dump_code_find(struct dump_file *cubin, struct code_place *places, size_t count)
{
    uint64_t index = 0;
    Elf64_Shdr table;
    Elf64_Sym *symbols = dump_open(cubin) && dump_next(cubin, SHT_SYMTAB, &index, &table)
                             ? dump_content(cubin, &table, MOST_TABLE_BYTES)
                             : NULL;
    VECTOR(struct code_place *) found = {0};
    for (size_t i = 0; symbols && i < count; i++)
        if (!places[i].function && find_function(cubin, &table, symbols, &places[i]))
            *APPEND(&found) = &places[i];
    free(symbols);
    if (found.count)
        find_lines(cubin, found.items, found.count);
    free((void *)found.items);
}
