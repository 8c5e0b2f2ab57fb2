/* Describes one loaded object, the program or a shared library, from its ELF headers. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    OBJECT_NAME_SIZE = 64,
    OBJECT_SEGMENTS = 8
};

/* The addresses and sizes that the dynamic section gives. Those that it lacks are 0. */
struct object_tables {
    uintptr_t symbols, strings, gnu_hash, hash, versions, version_names;
    uintptr_t relocations, relocation_bytes, relative_count, calls, call_bytes, soname;
    uint32_t gnu_hash_header[4];
};

/* This is a copy, so only `path` and the addresses depend on the object staying loaded. */
struct object {
    const char *path; /* It is "" for the program. */
    size_t position;  /* An object that was loaded later has a higher one. */
    uintptr_t base, start, end;
    bool from_file;    /* The address given to object_at is not in zero-filled data. */
    uint64_t identity; /* This is the same when the same file is loaded at the same address. */
    char name[OBJECT_NAME_SIZE]; /* This is the start of the file name. */
    unsigned char build_id[64];
    size_t build_id_size;
    uintptr_t dynamic, eh_frame, relro_start, relro_end;
    struct object_tables tables;
    struct segment {
        uintptr_t start, file_end, end;
    } segments[OBJECT_SEGMENTS];
};

/* `header` is where the start of the file is probably mapped. If the headers cannot be read, the
 * object has no segments. Only one thread at a time may call this. */
void elf_describe(struct object *object, const struct link_map *link, const char *path,
                  uintptr_t header);
/* The segment that holds the address, or NULL. */
const struct segment *elf_segment_at(const struct object *object, uintptr_t address);

static inline bool object_holds(const struct object *object, const void *address)
{
    return (uintptr_t)address - object->start < object->end - object->start &&
           elf_segment_at(object, (uintptr_t)address);
}
