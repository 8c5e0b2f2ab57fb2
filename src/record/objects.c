#include "record/objects.h"

#include <link.h>

struct search {
    uintptr_t address;
    size_t wanted, position;
    struct object *found;
};

static int visit(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    struct object object = {.path = info->dlpi_name ? info->dlpi_name : "",
                            .position = search->position++,
                            .base = info->dlpi_addr,
                            .start = UINTPTR_MAX};
    bool matches = object.position == search->wanted;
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
    if (matches)
        *search->found = object;
    return matches;
}

/* Not dladdr: that waits for any dlopen, whose constructors may wait for our caller's locks. */
bool object_at(const void *address, struct object *object)
{
    struct search search = {.address = (uintptr_t)address, .wanted = SIZE_MAX, .found = object};
    return dl_iterate_phdr(visit, &search) != 0;
}

bool object_numbered(size_t position, struct object *object)
{
    struct search search = {.wanted = position, .found = object};
    return dl_iterate_phdr(visit, &search) != 0;
}
