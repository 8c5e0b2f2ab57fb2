/* Finds the function and the source line of an address, in a cubin that the driver relocated. */
#include "census/load/dump_code.h"

#include "base/span.h"
#include "base/text.h"

#include <elfutils/libdw.h>

enum {
    SYMBOL_IS_KERNEL = 0x10, /* a bit of st_other */
    LONGEST_NAME = 1 << 16,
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

static bool is_intrinsic(const char *file)
{
    return span_ends_with(span_of(file), "_intrinsics.hpp") ||
           span_ends_with(span_of(file), "_functions.hpp");
}

static Dwarf_Addr address_of(Dwarf_Lines *lines, size_t row)
{
    Dwarf_Addr address = 0;
    dwarf_lineaddr(dwarf_onesrcline(lines, row), &address);
    return address;
}

/* An inlined call gives one address several rows, the innermost last. The caller's row says more
 * than a row inside __ldg or atomicAdd. */
static char *line_at(Dwarf_Lines *lines, size_t count, uint64_t address)
{
    size_t end = 0;
    for (size_t high = count; end < high;) {
        size_t middle = (end + high) / 2;
        if (address_of(lines, middle) <= address)
            end = middle + 1;
        else
            high = middle;
    }
    const char *file = NULL;
    int number = 0;
    for (size_t row = end; row-- > 0 && address_of(lines, row) == address_of(lines, end - 1);) {
        Dwarf_Line *line = dwarf_onesrcline(lines, row);
        bool is_end = true;
        dwarf_lineendsequence(line, &is_end);
        if (is_end || (file && !is_intrinsic(file)))
            break;
        file = dwarf_linesrc(line, NULL, NULL);
        dwarf_lineno(line, &number);
    }
    if (!file || number <= 0)
        return NULL;
    char *text = text_printable(basename(file));
    text_append(&text, "", ":%d", number);
    return text;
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
                places[i]->line = line_at(lines, rows, places[i]->address);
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
