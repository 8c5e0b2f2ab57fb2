/* Finds the kernels in PTX, cubins and uncompressed fat binaries. */
#include "driver.h"

#include <elf.h>
#include <stdio.h>

#define FATBIN_MAGIC 0xba55ed50U
#define WRAPPER_MAGIC 0x466243b1U

enum {
    STO_CUDA_ENTRY = 0x10,
    DEFAULT_REGISTERS = 16
};

static struct kernel_code *add_kernel(struct list *codes, const char *name, size_t length)
{
    struct kernel_code *code = resize(NULL, 1, sizeof *code);
    *code = (struct kernel_code){strndup(name, length), .registers = DEFAULT_REGISTERS};
    list_append(codes, code);
    return code;
}

/* Reads the number after `prefix`, if the line has it. */
static void read_number(const char *line, const char *prefix, int *number)
{
    const char *found = memmem(line, strcspn(line, "\n"), prefix, strlen(prefix));
    if (found)
        *number = (int)strtol(found + strlen(prefix), NULL, 10);
}

/* Takes any bytes up to the parenthesis as the name, so that tests can have odd ones. Nothing is
 * compiled, so a kernel uses what it declares in the way of ENTRY_USING (tests/programs/images.h).
 */
static CUresult ptx_kernels(const char *text, struct list *codes)
{
    REQUIRE(strstr(text, ".version"), CUDA_ERROR_INVALID_IMAGE);
    while ((text = strstr(text, ".entry "))) {
        text += strlen(".entry ");
        struct kernel_code *code = add_kernel(codes, text, strcspn(text, "(\n"));
        read_number(text, ".maxnreg ", &code->registers);
        read_number(text, ".local .b8 stack[", &code->local_bytes);
        read_number(text, ".shared .b8 tile[", &code->static_shared_bytes);
    }
    return CUDA_SUCCESS;
}

static Elf64_Shdr elf_section(const char *image, const Elf64_Ehdr *header, size_t index)
{
    Elf64_Shdr section;
    memcpy(&section, image + header->e_shoff + index * header->e_shentsize, sizeof section);
    return section;
}

static CUresult cubin_kernels(const char *image, struct list *codes)
{
    Elf64_Ehdr header;
    memcpy(&header, image, sizeof header);
    REQUIRE(header.e_machine == EM_CUDA, CUDA_ERROR_INVALID_IMAGE);
    for (size_t i = 0; i < header.e_shnum; i++) {
        Elf64_Shdr section = elf_section(image, &header, i);
        if (section.sh_type != SHT_SYMTAB)
            continue;
        const char *strings = image + elf_section(image, &header, section.sh_link).sh_offset;
        for (size_t offset = 0; offset < section.sh_size; offset += sizeof(Elf64_Sym)) {
            Elf64_Sym symbol;
            memcpy(&symbol, image + section.sh_offset + offset, sizeof symbol);
            if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && (symbol.st_other & STO_CUDA_ENTRY))
                add_kernel(codes, strings + symbol.st_name, strlen(strings + symbol.st_name));
        }
    }
    return CUDA_SUCCESS;
}

/* Compares byte by byte: PTX may be shorter than a magic number. */
static bool starts_with(const char *image, uint32_t magic)
{
    return strncmp(image, (const char *)&magic, sizeof magic) == 0;
}

/* Every member of a fat binary holds the same kernels, so the first will do. */
static const char *first_member(const char *fatbin)
{
    uint16_t header_size;
    uint32_t member_header_size;
    memcpy(&header_size, fatbin + 6, sizeof header_size);
    memcpy(&member_header_size, fatbin + header_size + 4, sizeof member_header_size);
    return fatbin + header_size + member_header_size;
}

/* Tile IR starts its table of strings with the names of its functions, here all kernels. */
static const uint8_t *tile_number(const uint8_t *at, size_t *number)
{
    *number = 0;
    for (int shift = 0;; shift += 7) {
        *number |= (size_t)(*at & 0x7f) << shift;
        if (*at++ < 0x80)
            return at;
    }
}

static CUresult tile_kernels(const uint8_t *image, struct list *codes)
{
    enum {
        STRINGS = 1,
        FUNCTIONS = 2
    };
    size_t functions = 0;
    for (const uint8_t *at = image + 12; *at;) {
        uint8_t id = *at;
        size_t length;
        size_t alignment = 1;
        at = tile_number(at + 1, &length);
        if (id & 0x80)
            at = tile_number(at, &alignment);
        at += -(size_t)(at - image) & (alignment - 1);
        size_t count;
        const uint8_t *starts = tile_number(at, &count);
        starts += -(size_t)(starts - image) & 3;
        if ((id & 0x7f) == FUNCTIONS)
            functions = count;
        for (size_t i = 0; (id & 0x7f) == STRINGS && i < functions && i + 1 < count; i++) {
            uint32_t span[2];
            memcpy(span, starts + 4 * i, sizeof span);
            struct kernel_code *code = resize(NULL, 1, sizeof *code);
            *code = (struct kernel_code){
                .name = strndup((const char *)starts + 4 * count + span[0], span[1] - span[0])};
            list_append(codes, code);
        }
        at += length;
    }
    return CUDA_SUCCESS;
}

CUresult image_kernels(const void *image, struct list *codes)
{
    const char *bytes = image;
    REQUIRE(bytes, CUDA_ERROR_INVALID_VALUE);
    if (starts_with(bytes, WRAPPER_MAGIC))
        memcpy(&bytes, bytes + 8, sizeof bytes);
    if (starts_with(bytes, FATBIN_MAGIC))
        bytes = first_member(bytes);
    if (strncmp(bytes, "\x7fTileIR", 7) == 0)
        return tile_kernels((const uint8_t *)bytes, codes);
    return strncmp(bytes, ELFMAG, SELFMAG) == 0 ? cubin_kernels(bytes, codes)
                                                : ptx_kernels(bytes, codes);
}

char *image_read(const char *path, size_t *size)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return NULL;
    char *bytes = NULL;
    size_t got;
    *size = 0;
    do {
        bytes = resize(bytes, *size + BUFSIZ + 1, 1);
        got = fread(bytes + *size, 1, BUFSIZ, file);
        *size += got;
    } while (got == BUFSIZ);
    bytes[*size] = '\0';
    fclose(file);
    return bytes;
}
