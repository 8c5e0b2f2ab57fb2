#include "linker/objects.h"

#include "linker/fork_gate.h"
#include "linker/loader.h"

#include <link.h>
#include <string.h>

int objects_each(object_visitor *visitor, void *data)
{
    fork_gate_enter();
    int result = loader_walk(visitor, data);
    fork_gate_leave();
    return result;
}

struct search {
    uintptr_t address;
    const char *name;
    size_t wanted, from, position;
    struct object *found;
};

/* patchelf has left notes outside every loaded segment. */
static bool is_mapped(const struct dl_phdr_info *info, const ElfW(Phdr) * part)
{
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && part->p_vaddr >= segment->p_vaddr &&
            part->p_vaddr + part->p_filesz <= segment->p_vaddr + segment->p_filesz)
            return true;
    }
    return false;
}

static void find_build_id(const struct dl_phdr_info *info, struct object *object)
{
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        const unsigned char *notes = (const unsigned char *)(info->dlpi_addr + segment->p_vaddr);
        size_t pad = segment->p_align == 8 ? 7 : 3;
        ElfW(Nhdr) note;
        for (size_t at = 0; segment->p_type == PT_NOTE && is_mapped(info, segment) &&
                            at + sizeof note <= segment->p_filesz;) {
            memcpy(&note, notes + at, sizeof note);
            size_t content = (at + sizeof note + note.n_namesz + pad) & ~pad;
            if (note.n_type == NT_GNU_BUILD_ID && note.n_namesz == sizeof ELF_NOTE_GNU &&
                content + note.n_descsz <= segment->p_filesz) {
                object->build_id = notes + content;
                object->build_id_size = note.n_descsz;
            }
            at = (content + note.n_descsz + pad) & ~pad;
        }
    }
}

static int visit(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    struct object object = {.path = info->dlpi_name ? info->dlpi_name : "",
                            .position = search->position++,
                            .base = info->dlpi_addr,
                            .start = UINTPTR_MAX};
    bool matches = object.position == search->wanted ||
                   (search->name && object.position >= search->from &&
                    strncmp(basename(object.path), search->name, strlen(search->name)) == 0);
    for (size_t i = 0; i < info->dlpi_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type != PT_LOAD)
            continue;
        uintptr_t start = info->dlpi_addr + segment->p_vaddr;
        if (start < object.start)
            object.start = start;
        if (start + segment->p_memsz > object.end)
            object.end = start + segment->p_memsz;
        if (search->address && search->address - start < segment->p_memsz) {
            matches = true;
            object.from_file = search->address - start < segment->p_filesz;
        }
    }
    if (matches) {
        find_build_id(info, &object);
        *search->found = object;
    }
    return matches;
}

/* Not dladdr: that waits for any dlopen, whose constructors may wait for our caller's locks. */
bool object_at(const void *address, struct object *object)
{
    struct search search = {.address = (uintptr_t)address, .wanted = SIZE_MAX, .found = object};
    return objects_each(visit, &search) != 0;
}

bool object_numbered(size_t position, struct object *object)
{
    struct search search = {.wanted = position, .found = object};
    return objects_each(visit, &search) != 0;
}

bool object_named_from(const char *start, size_t from, struct object *object)
{
    struct search search = {.name = start, .wanted = SIZE_MAX, .from = from, .found = object};
    return objects_each(visit, &search) != 0;
}

static int read_changes(struct dl_phdr_info *info, size_t size, void *counts)
{
    (void)size;
    ((uint64_t *)counts)[0] = info->dlpi_adds;
    ((uint64_t *)counts)[1] = info->dlpi_subs;
    return 1;
}

uint64_t objects_loaded(void)
{
    uint64_t counts[2] = {0};
    objects_each(read_changes, counts);
    return counts[0];
}

uint64_t objects_unloaded(void)
{
    uint64_t counts[2] = {0};
    objects_each(read_changes, counts);
    return counts[1];
}
