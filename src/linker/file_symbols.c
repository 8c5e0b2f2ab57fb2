/* Finds a variable that a loaded object does not export, in the symbol table of its file. */
#include "linker/file_symbols.h"

#include <fcntl.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    SYMBOLS_AT_ONCE = 256,
    LONGEST_NAME = 64
};

static bool read_at(int file, uint64_t offset, void *out, size_t size)
{
    return pread(file, out, size, (off_t)offset) == (ssize_t)size;
}

static bool read_section(int file, const Elf64_Ehdr *elf, size_t index, Elf64_Shdr *section)
{
    return index < elf->e_shnum &&
           read_at(file, elf->e_shoff + index * sizeof *section, section, sizeof *section);
}

static bool find_tables(int file, Elf64_Shdr *symbols, Elf64_Shdr *names)
{
    Elf64_Ehdr elf;
    if (!read_at(file, 0, &elf, sizeof elf) || memcmp(elf.e_ident, ELFMAG, SELFMAG) != 0)
        return false;
    for (size_t i = elf.e_shnum; i-- > 0 && read_section(file, &elf, i, symbols);)
        if (symbols->sh_type == SHT_SYMTAB)
            return read_section(file, &elf, symbols->sh_link, names);
    return false;
}

static bool has_bytes(int file, uint64_t offset, const char *expected, size_t size)
{
    char bytes[LONGEST_NAME];
    return size <= sizeof bytes && read_at(file, offset, bytes, size) &&
           memcmp(bytes, expected, size) == 0;
}

/* A variable that starts as zero cannot hold a pointer that the linker set. Reading the names of
 * only the others keeps this quick in a large library. */
static bool is_set_pointer(const struct object *object, const Elf64_Sym *symbol)
{
    uintptr_t address = object->base + symbol->st_value;
    if (ELF64_ST_TYPE(symbol->st_info) != STT_OBJECT || symbol->st_size != sizeof(void *) ||
        address % sizeof(void *) || address < object->relro_end)
        return false;
    const struct segment *segment = elf_segment_at(object, address);
    return segment && address < segment->file_end;
}

void *file_symbols_find_pointer(const struct object *object, const char *name, const void *known,
                                const char *known_prefix)
{
    int file = open(*object->path ? object->path : "/proc/self/exe", O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return NULL;
    Elf64_Shdr table;
    Elf64_Shdr names;
    size_t count = find_tables(file, &table, &names) ? table.sh_size / sizeof(Elf64_Sym) : 0;
    uintptr_t found = 0;
    bool is_same_file = false;
    Elf64_Sym symbols[SYMBOLS_AT_ONCE];
    for (size_t first = 0; first < count; first += SYMBOLS_AT_ONCE) {
        size_t some = MIN(count - first, SYMBOLS_AT_ONCE);
        if (!read_at(file, table.sh_offset + first * sizeof *symbols, symbols,
                     some * sizeof *symbols))
            break;
        for (const Elf64_Sym *symbol = symbols; symbol < symbols + some; symbol++) {
            uint64_t its_name = names.sh_offset + symbol->st_name;
            if ((uintptr_t)known - object->base - symbol->st_value < symbol->st_size)
                is_same_file |= has_bytes(file, its_name, known_prefix, strlen(known_prefix));
            if (is_set_pointer(object, symbol) && has_bytes(file, its_name, name, strlen(name) + 1))
                found = object->base + symbol->st_value;
        }
    }
    close(file);
    return is_same_file ? (void *)found : NULL;
}
