/* Reads the sections of a GPU core dump, and of the cubins inside it, with every size checked. */
#include "census/load/dump_file.h"

#include "base/text.h"

#include <unistd.h>

#define TOO_LARGE "it has more in it than kprof reads"

enum {
    BYTES_PER_READ = 256 /* what a system call counts for in the budget */
};

bool dump_fail(struct dump_file *file, const char *problem)
{
    if (!file->problem)
        file->problem = problem;
    return false;
}

static bool can_read(struct dump_file *file, uint64_t offset, uint64_t size)
{
    if (offset > file->size || size > file->size - offset)
        return dump_fail(file, DUMP_CUT_OFF);
    return size + BYTES_PER_READ <= *file->budget || dump_fail(file, TOO_LARGE);
}

bool dump_read(struct dump_file *file, uint64_t offset, void *to, size_t size)
{
    if (!can_read(file, offset, size))
        return false;
    *file->budget -= size + BYTES_PER_READ;
    return pread(file->fd, to, size, (off_t)(file->start + offset)) == (ssize_t)size ||
           dump_fail(file, DUMP_CUT_OFF);
}

bool dump_open(struct dump_file *file)
{
    Elf64_Ehdr *header = &file->header;
    if (!dump_read(file, 0, header, sizeof *header))
        return false;
    if (memcmp(header->e_ident, "\x1f\x8b", 2) == 0)
        return dump_fail(file, "it is compressed; gunzip it under the same name");
    if (memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 || header->e_ident[EI_CLASS] != ELFCLASS64 ||
        header->e_machine != EM_CUDA)
        return dump_fail(file, "it is not a GPU core dump");
    if (header->e_shentsize != sizeof(Elf64_Shdr) || !header->e_shoff)
        return dump_fail(file, DUMP_DAMAGED);
    /* Numbers that do not fit the header's 16 bits are in the first section. */
    Elf64_Shdr first;
    if (!dump_read(file, header->e_shoff, &first, sizeof first))
        return false;
    file->section_count = header->e_shnum ?: first.sh_size;
    return file->section_count <= (file->size - header->e_shoff) / sizeof first ||
           dump_fail(file, DUMP_CUT_OFF);
}

bool dump_section(struct dump_file *file, uint64_t index, Elf64_Shdr *section)
{
    if (index >= file->section_count)
        return dump_fail(file, DUMP_DAMAGED);
    return dump_read(file, file->header.e_shoff + index * sizeof *section, section,
                     sizeof *section);
}

bool dump_next(struct dump_file *file, uint32_t type, uint64_t *index, Elf64_Shdr *section)
{
    while (++*index < file->section_count) {
        if (*index < file->window_start || *index >= file->window_end) {
            uint64_t left = file->section_count - *index;
            size_t count = left < DUMP_WINDOW ? left : DUMP_WINDOW;
            file->window_start = file->window_end = *index;
            if (!dump_read(file, file->header.e_shoff + *index * sizeof *section, file->window,
                           count * sizeof *section))
                return false;
            file->window_end += count;
        }
        if (file->window[*index - file->window_start].sh_type == type) {
            *section = file->window[*index - file->window_start];
            return true;
        }
    }
    return false;
}

void *dump_content(struct dump_file *file, const Elf64_Shdr *section, size_t most_bytes)
{
    if (!can_read(file, section->sh_offset, section->sh_size))
        return NULL;
    if (section->sh_size > most_bytes) {
        dump_fail(file, TOO_LARGE);
        return NULL;
    }
    char *bytes = must(calloc(section->sh_size + 1, 1));
    if (dump_read(file, section->sh_offset, bytes, section->sh_size))
        return bytes;
    free(bytes);
    return NULL;
}
