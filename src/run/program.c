/* Reads the "#!" line or the ELF headers of a program. */
#include "run/program.h"

#include "base/descriptor.h"

#include <elf.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    INTERPRETERS_MAX = 4 /* the same limit as in Linux */
};

bool program_next_word(struct span *rest, const char *separators, struct span *word)
{
    const char *at = rest->start;
    const char *end = rest->length ? span_end(*rest) : at;
    while (at < end && strchr(separators, *at))
        at++;
    const char *start = at;
    while (at < end && !strchr(separators, *at))
        at++;
    *word = span_between(start, at);
    *rest = span_between(at, end);
    return word->length;
}

static bool join(char path[PROGRAM_PATH_MAX], struct span folder, struct span name)
{
    if (!name.length || folder.length + name.length + 2 > PROGRAM_PATH_MAX)
        return false;
    char *end = folder.length ? stpcpy(mempcpy(path, folder.start, folder.length), "/") : path;
    *(char *)mempcpy(end, name.start, name.length) = '\0';
    return true;
}

static bool is_executable(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISREG(status.st_mode) && access(path, X_OK) == 0;
}

bool program_find(struct span name, const char *search, char path[PROGRAM_PATH_MAX])
{
    if (span_contains(name, "/"))
        search = "";
    for (const char *at = search ? search : "/bin:/usr/bin";; at++) {
        struct span folder = {at, strcspn(at, ":")};
        if (join(path, folder, name) && is_executable(path))
            return true;
        at = span_end(folder);
        if (!*at)
            return false;
    }
}

struct span program_map(const char *path)
{
    struct stat status;
    bool is_file = stat(path, &status) == 0 && S_ISREG(status.st_mode);
    int fd = is_file ? descriptor_open(path, O_RDONLY | O_NONBLOCK) : -1;
    if (fd < 0)
        return (struct span){0};
    void *bytes = fstat(fd, &status) == 0
                      ? mmap(NULL, (size_t)status.st_size, PROT_READ, MAP_PRIVATE, fd, 0)
                      : MAP_FAILED;
    close(fd);
    return bytes == MAP_FAILED ? (struct span){0} : (struct span){bytes, (size_t)status.st_size};
}

void program_unmap(struct span file)
{
    if (file.start)
        munmap((void *)file.start, file.length);
}

struct span program_interpreter(struct span file)
{
    if (!span_starts_with(file, "#!"))
        return (struct span){0};
    const char *end = memchr(file.start, '\n', file.length);
    return span_between(file.start + 2, end ? end : span_end(file));
}

static bool copy_from(struct span file, uint64_t offset, void *to, size_t size)
{
    return file.start && offset <= file.length && size <= file.length - offset &&
           memcpy(to, file.start + offset, size);
}

static struct span text_at(struct span file, uint64_t offset)
{
    if (offset >= file.length)
        return span_of("");
    return (struct span){file.start + offset, strnlen(file.start + offset, file.length - offset)};
}

/* A loaded segment must also hold `address`. */
static bool find_segment(struct span file, uint32_t type, uint64_t address, Elf64_Phdr *segment)
{
    Elf64_Ehdr header;
    if (!span_starts_with(file, ELFMAG) || !copy_from(file, 0, &header, sizeof header) ||
        header.e_ident[EI_CLASS] != ELFCLASS64)
        return false;
    for (size_t i = 0; i < header.e_phnum; i++)
        if (copy_from(file, header.e_phoff + i * sizeof *segment, segment, sizeof *segment) &&
            segment->p_type == type &&
            (type != PT_LOAD || address - segment->p_vaddr < segment->p_filesz))
            return true;
    return false;
}

/* Reads the next dynamic entry with this tag, from `*offset` on. */
static bool next_entry(struct span file, uint64_t *offset, int64_t tag, Elf64_Dyn *entry)
{
    while (copy_from(file, *offset, entry, sizeof *entry) && entry->d_tag != DT_NULL) {
        *offset += sizeof *entry;
        if (entry->d_tag == tag)
            return true;
    }
    return false;
}

bool program_needs(struct span file, bool (*is_wanted)(struct span library))
{
    Elf64_Phdr dynamic;
    Elf64_Phdr holder;
    Elf64_Dyn entry;
    if (!find_segment(file, PT_DYNAMIC, 0, &dynamic) ||
        !next_entry(file, &(uint64_t){dynamic.p_offset}, DT_STRTAB, &entry) ||
        !find_segment(file, PT_LOAD, entry.d_un.d_ptr, &holder))
        return false;
    uint64_t strings = entry.d_un.d_ptr - holder.p_vaddr + holder.p_offset;
    for (uint64_t offset = dynamic.p_offset; next_entry(file, &offset, DT_NEEDED, &entry);)
        if (is_wanted(text_at(file, strings + entry.d_un.d_val)))
            return true;
    return false;
}

static bool is_asan(struct span library)
{
    return span_contains(library, "libasan.so") || span_contains(library, "libclang_rt.asan");
}

static enum program_kind kind_of_elf(struct span file)
{
    Elf64_Phdr linker;
    if (span_starts_with(file, ELFMAG "\1") ||
        (find_segment(file, PT_INTERP, 0, &linker) &&
         span_contains(text_at(file, linker.p_offset), "ld-musl")))
        return PROGRAM_FOREIGN;
    return program_needs(file, is_asan) ? PROGRAM_ASAN : PROGRAM_USUAL;
}

enum program_kind program_kind_of(const char *path)
{
    char next[PROGRAM_PATH_MAX];
    enum program_kind kind = PROGRAM_USUAL;
    for (int i = 0; path && i <= INTERPRETERS_MAX; i++) {
        struct span file = program_map(path);
        struct span line = program_interpreter(file);
        struct span name;
        kind = string_starts_with(basename(path), "ld-musl") ? PROGRAM_FOREIGN : kind_of_elf(file);
        path = program_next_word(&line, " \t", &name) && join(next, (struct span){0}, name) ? next
                                                                                            : NULL;
        program_unmap(file);
    }
    return kind;
}
