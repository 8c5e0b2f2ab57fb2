/* Reads the sections of a GPU core dump, and of the cubins inside it, with every size checked.
 *
 * A dump has three sections for each GPU thread, so it can have millions. libelf would keep them
 * all in memory, and a mapping would crash if the file shrank. */
#pragma once

#include <elf.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define DUMP_CUT_OFF "it is cut off, or is still being written"
#define DUMP_DAMAGED "it is damaged"

enum {
    DUMP_WINDOW = 256
};

/* An ELF file that takes up `size` bytes of `fd`, from `start`. */
struct dump_file {
    int fd;
    uint64_t start, size;
    uint64_t *budget; /* bytes that may still be read; sections can overlap without limit */
    const char *problem;
    Elf64_Ehdr header;
    uint64_t section_count;
    uint64_t window_start, window_end;
    Elf64_Shdr window[DUMP_WINDOW];
};

/* Each function that fails sets `problem`, unless it is set already. */
bool dump_fail(struct dump_file *file, const char *problem);

/* Reads the header, once the first four fields are set. */
bool dump_open(struct dump_file *file);
bool dump_read(struct dump_file *file, uint64_t offset, void *to, size_t size);

bool dump_section(struct dump_file *file, uint64_t index, Elf64_Shdr *section);
/* Finds the next section of `type` after `*index`, which starts at 0. */
bool dump_next(struct dump_file *file, uint32_t type, uint64_t *index, Elf64_Shdr *section);
/* Returns a malloc'd copy with a NUL after it, or NULL. */
void *dump_content(struct dump_file *file, const Elf64_Shdr *section, size_t most_bytes);
