/* Describes one loaded object, the program or a shared library, from its ELF headers. */
#include "linker/elf_object.h"

#include "base/index.h"
#include "linker/memory.h"

#include <string.h>
#include <sys/auxv.h>
#include <sys/param.h>

#define EACH_HEADER() for (const Elf64_Phdr *each = headers; each < headers + header_count; each++)

static Elf64_Phdr headers[64]; /* The program's stack may be small. */
static size_t header_count;

/* Reads from the file at `path`, or from memory if that is NULL. The address of the dynamic section
 * proves that the headers are this object's. */
static bool read_headers(const struct link_map *link, const char *path, uintptr_t at, size_t count)
{
    header_count = MIN(count, sizeof headers / sizeof *headers);
    size_t size = header_count * sizeof *headers;
    if (path ? memory_read_file(headers, path, at, size) : memory_read(headers, at, size))
        EACH_HEADER()
            if (each->p_type == PT_DYNAMIC && link->l_addr + each->p_vaddr == (uintptr_t)link->l_ld)
                return true;
    return false;
}

static bool find_headers(const struct link_map *link, const char *path, uintptr_t header)
{
    Elf64_Ehdr file;
    if (!link->l_prev && read_headers(link, NULL, getauxval(AT_PHDR), getauxval(AT_PHNUM)))
        return true;
    if (MEMORY_READ(&file, header, 0) &&
        read_headers(link, NULL, header + file.e_phoff, file.e_phnum))
        return true;
    /* patchelf may move the headers to the end of the file, which is mapped somewhere else. */
    /* guard: headers-from-file */
    return memory_read_file(&file, path, 0, sizeof file) &&
           read_headers(link, path, file.e_phoff, file.e_phnum);
}

const struct segment *elf_segment_at(const struct object *object, uintptr_t address)
{
    for (const struct segment *each = object->segments; each < object->segments + OBJECT_SEGMENTS;
         each++)
        if (address - each->start < each->end - each->start)
            return each;
    return NULL;
}

static void read_build_id(struct object *object, uintptr_t at, uintptr_t end, size_t pad)
{
    /* patchelf has left notes outside every loaded segment. */
    for (Elf64_Nhdr note;
         at + sizeof note <= end && elf_segment_at(object, at) && MEMORY_READ(&note, at, 0);) {
        uintptr_t content = (at + sizeof note + note.n_namesz + pad) & ~pad;
        size_t size = MIN(note.n_descsz, sizeof object->build_id);
        if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
            content + size <= end && memory_read(object->build_id, content, size))
            object->build_id_size = size;
        at = (content + note.n_descsz + pad) & ~pad;
    }
}

static bool read_tables(struct object *object)
{
    struct object_tables *tables = &object->tables;
    const struct {
        Elf64_Sxword tag;
        uintptr_t *field;
        bool is_address;
    } wanted[] = {
        {DT_SYMTAB, &tables->symbols, true},    {DT_STRTAB, &tables->strings, true},
        {DT_GNU_HASH, &tables->gnu_hash, true}, {DT_HASH, &tables->hash, true},
        {DT_VERSYM, &tables->versions, true},   {DT_VERDEF, &tables->version_names, true},
        {DT_RELA, &tables->relocations, true},  {DT_RELASZ, &tables->relocation_bytes, false},
        {DT_JMPREL, &tables->calls, true},      {DT_PLTRELSZ, &tables->call_bytes, false},
        {DT_SONAME, &tables->soname, false},    {DT_RELACOUNT, &tables->relative_count, false},
    };
    Elf64_Dyn block[32] = {0}; /* An aligned block never reaches into the next page. */
    for (uintptr_t at = object->dynamic, end = at, start = at;; at += sizeof *block) {
        if (at + sizeof *block > end) {
            start = at;
            end = MAX((at / sizeof block + 1) * sizeof block, at + sizeof *block);
            if (!memory_read(block, start, end - start))
                return false;
        }
        const Elf64_Dyn *entry = &block[(at - start) / sizeof *block];
        if (entry->d_tag == DT_NULL)
            break;
        /* glibc has added the base to some of the addresses, where it can write to them. */
        uintptr_t value = entry->d_un.d_val;
        for (size_t j = 0; j < sizeof wanted / sizeof *wanted; j++)
            if (wanted[j].tag == entry->d_tag)
                *wanted[j].field =
                    wanted[j].is_address && value < object->base ? object->base + value : value;
    }
    return !tables->gnu_hash || MEMORY_READ(&tables->gnu_hash_header, tables->gnu_hash, 0);
}

static void read_segments(struct object *object)
{
    /* Loaded segments come in the order of their addresses. Our last one covers any that remain. */
    size_t count = 0;
    EACH_HEADER() {
        if (each->p_type != PT_LOAD)
            continue;
        uintptr_t start = object->base + each->p_vaddr;
        if (count < OBJECT_SEGMENTS)
            object->segments[count++].start = start;
        object->segments[count - 1].file_end = start + each->p_filesz;
        object->segments[count - 1].end = object->end = start + each->p_memsz;
    }
    object->start = object->segments[0].start;
    EACH_HEADER() {
        uintptr_t start = object->base + each->p_vaddr;
        if (each->p_type == PT_NOTE && !object->build_id_size) {
            read_build_id(object, start, start + each->p_filesz, each->p_align == 8 ? 7 : 3);
        } else if (each->p_type == PT_GNU_EH_FRAME) {
            object->eh_frame = start;
        } else if (each->p_type == PT_GNU_RELRO) {
            object->relro_start = start;
            object->relro_end = start + each->p_memsz;
        }
    }
}

void elf_describe(struct object *object, const struct link_map *link, const char *path,
                  uintptr_t header)
{
    *object = (struct object){.path = link->l_name,
                              .position = object->position,
                              .base = link->l_addr,
                              .dynamic = (uintptr_t)link->l_ld};
    memcpy(object->name, basename(path), strnlen(basename(path), sizeof object->name - 1));
    if (find_headers(link, path, header))
        read_segments(object);
    if (!read_tables(object))
        object->tables = (struct object_tables){0};
    uint64_t seed = digest_mix(digest_of_text(path).low, object->base);
    object->identity = digest_of(object->build_id, object->build_id_size, seed).low;
}
