/* Reads code images (PTX, Tile IR, cubins, fat binaries): their format, size, digest and kernels.
 */
#include "record/cuda/image.h"

#include "base/span.h"

#include <elf.h>
#include <sys/param.h>

#define FATBIN_WRAPPER_MAGIC "\xb1\x43\x62\x46"
#define FATBIN_MAGIC "\x50\xed\x55\xba"
#define LTO_MAGIC "\xed\x43\x4e\x7f"
#define TILE_IR_MAGIC "\x7fTil"
#define BLANKS " \t\r\n"

enum {
    MAGIC_SIZE = 4,
    CUDA_ENTRY_FLAG = 0x10, /* in a cubin symbol's st_other */
    TILE_IR_HEADER_SIZE = 12,
    TILE_IR_IS_ALIGNED = 0x80, /* in a section's id */
    SAMPLES = 32,
    SAMPLE_SIZE = 512,
};

/* As __fatBinC_Wrapper_t in fatbinary_section.h. */
struct fatbin_wrapper {
    uint32_t magic, version;
    const void *data;
};

struct fatbin_header {
    uint32_t magic;
    uint16_t version, header_size;
    uint64_t content_size;
};

/* This makes a copy, since an image need not be aligned. */
static bool take(struct span image, uint64_t offset, void *out, size_t size)
{
    if (offset > image.length || size > image.length - offset)
        return false;
    memcpy(out, image.start + offset, size);
    return true;
}

/* Stops at the NUL of a short text. */
static bool starts_with(const void *image, size_t limit, const char *magic)
{
    return limit >= MAGIC_SIZE && strncmp(image, magic, MAGIC_SIZE) == 0;
}

const void *image_unwrap(const void *image)
{
    struct fatbin_wrapper wrapper = {0};
    if (starts_with(image, IMAGE_UNBOUNDED, FATBIN_WRAPPER_MAGIC))
        memcpy(&wrapper, image, sizeof wrapper);
    return wrapper.data ? wrapper.data : image;
}

enum trace_image_format image_format(const void *image, size_t limit)
{
    if (starts_with(image, limit, ELFMAG))
        return TRACE_IMAGE_CUBIN;
    if (starts_with(image, limit, FATBIN_MAGIC))
        return TRACE_IMAGE_FATBIN;
    if (starts_with(image, limit, LTO_MAGIC))
        return TRACE_IMAGE_LTO;
    if (starts_with(image, limit, TILE_IR_MAGIC))
        return TRACE_IMAGE_TILE_IR;
    /* PTX opens with a comment or a directive. */
    if (limit && *(const char *)image && strchr("/." BLANKS, *(const char *)image))
        return TRACE_IMAGE_PTX;
    return TRACE_IMAGE_UNKNOWN;
}

static bool section_of(struct span image, const Elf64_Ehdr *elf, size_t index, Elf64_Shdr *section)
{
    return index < elf->e_shnum && elf->e_shentsize == sizeof *section &&
           take(image, elf->e_shoff + index * sizeof *section, section, sizeof *section);
}

/* The header tables come last in a cubin. Only PROGBITS sections count, since others (such as
 * shared memory in relocatable code) have a size but no bytes in the file. */
static uint64_t cubin_size(struct span image)
{
    Elf64_Ehdr elf;
    if (!take(image, 0, &elf, sizeof elf) || elf.e_ident[EI_CLASS] != ELFCLASS64)
        return 0;
    uint64_t size = MAX(elf.e_shoff + (uint64_t)elf.e_shnum * elf.e_shentsize,
                        elf.e_phoff + (uint64_t)elf.e_phnum * elf.e_phentsize);
    size = MAX(size, sizeof elf);

    Elf64_Shdr section;
    for (size_t i = 0; section_of(image, &elf, i, &section); i++)
        if (section.sh_type == SHT_PROGBITS && section.sh_offset + section.sh_size > size)
            size = section.sh_offset + section.sh_size;
    return size;
}

/* Reads a number of up to 35 bits that has 7 in each byte, the lowest first. */
static bool take_varint(struct span image, uint64_t *offset, uint64_t *number)
{
    uint8_t byte;
    *number = 0;
    for (int shift = 0; shift < 35 && take(image, (*offset)++, &byte, 1); shift += 7) {
        *number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return true;
    }
    return false;
}

/* Each section has an id, a length, perhaps an alignment, and its bytes. The id 0 ends the list. */
static uint64_t tile_ir_size(struct span image)
{
    uint64_t at = TILE_IR_HEADER_SIZE;
    for (uint8_t id; at < UINT32_MAX && take(image, at++, &id, 1);) {
        uint64_t length;
        uint64_t alignment = 1;
        if (id == 0)
            return at;
        if (!take_varint(image, &at, &length) ||
            (id & TILE_IR_IS_ALIGNED && !take_varint(image, &at, &alignment)) || !alignment)
            break;
        at = (at + alignment - 1) / alignment * alignment + length;
    }
    return 0;
}

static size_t size_of(struct span image, enum trace_image_format format)
{
    uint64_t size = 0;
    struct fatbin_header fatbin;
    if (format == TRACE_IMAGE_PTX)
        size = image.length == IMAGE_UNBOUNDED ? strlen(image.start)
                                               : strnlen(image.start, image.length);
    else if (format == TRACE_IMAGE_CUBIN)
        size = cubin_size(image);
    else if (format == TRACE_IMAGE_TILE_IR)
        size = tile_ir_size(image);
    else if (format == TRACE_IMAGE_FATBIN && take(image, 0, &fatbin, sizeof fatbin))
        size = fatbin.header_size + fatbin.content_size;

    if (size && size <= image.length && size <= UINT32_MAX)
        return size;
    return image.length <= UINT32_MAX ? image.length : 0;
}

size_t image_size(const void *image)
{
    return size_of((struct span){image, IMAGE_UNBOUNDED}, image_format(image, IMAGE_UNBOUNDED));
}

struct trace_image image_sample(const void *image, size_t limit, size_t whole_up_to)
{
    struct trace_image identity = {.format = image_format(image, limit)};
    size_t size = size_of((struct span){image, limit}, identity.format);
    identity.size = size;
    if (size > IMAGE_SMALL && (size > whole_up_to || identity.format == TRACE_IMAGE_FATBIN)) {
        size_t step = (size - SAMPLE_SIZE) / (SAMPLES - 1);
        for (size_t i = 0; i < SAMPLES; i++)
            identity.digest =
                digest_of((const char *)image + i * step, SAMPLE_SIZE, identity.digest.high + size);
    } else if (size) {
        identity.digest = digest_of(image, size, 0);
    }
    return identity;
}

struct trace_image image_identify(const void *image, size_t limit)
{
    return image_sample(image, limit, SIZE_MAX);
}

static void each_symbol(struct span image, const Elf64_Shdr *table, const Elf64_Shdr *names,
                        image_kernel_visitor *visit, void *data)
{
    if (names->sh_offset > image.length || names->sh_size > image.length - names->sh_offset)
        return;
    Elf64_Sym symbol;
    for (uint64_t at = 0;
         at < table->sh_size && take(image, table->sh_offset + at, &symbol, sizeof symbol);
         at += sizeof symbol) {
        if (ELF64_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_other & CUDA_ENTRY_FLAG &&
            symbol.st_shndx != SHN_UNDEF && symbol.st_name < names->sh_size) {
            const char *name = image.start + names->sh_offset + symbol.st_name;
            visit(name, strnlen(name, names->sh_size - symbol.st_name), data);
        }
    }
}

static void each_cubin_kernel(struct span image, image_kernel_visitor *visit, void *data)
{
    Elf64_Ehdr elf;
    Elf64_Shdr table;
    Elf64_Shdr names;
    if (!take(image, 0, &elf, sizeof elf))
        return;
    for (size_t i = 0; section_of(image, &elf, i, &table); i++) {
        if (table.sh_type == SHT_SYMTAB && section_of(image, &elf, table.sh_link, &names)) {
            each_symbol(image, &table, &names, visit, data);
            return;
        }
    }
}

static bool is_one_of(char letter, const char *letters)
{
    return letter && strchr(letters, letter);
}

/* Whether the words before `directive` on its line make it a definition, not a comment or an
 * external declaration. */
static bool opens_definition(const char *start, const char *directive)
{
    const char *end = directive;
    while (end > start && is_one_of(end[-1], " \t"))
        end--;
    const char *word = end;
    while (word > start && !is_one_of(word[-1], BLANKS))
        word--;
    return word == end || span_is_one_of(span_between(word, end), ".visible .weak");
}

static void each_ptx_kernel(struct span image, image_kernel_visitor *visit, void *data)
{
    static const char directive[] = ".entry";
    const char *end = image.start + image.length;
    const char *at = image.start;
    while ((at = memmem(at, end - at, directive, sizeof directive - 1))) {
        const char *after = at + sizeof directive - 1;
        const char *name = after;
        while (name < end && is_one_of(*name, BLANKS))
            name++;
        bool defines = name > after && opens_definition(image.start, at);
        for (at = name; defines && at < end && !is_one_of(*at, "({;" BLANKS);)
            at++;
        if (at > name)
            visit(name, at - name, data);
    }
}

void image_each_kernel(const void *image, size_t limit, image_kernel_visitor *visit, void *data)
{
    enum trace_image_format format = image_format(image, limit);
    struct span bytes = {image, size_of((struct span){image, limit}, format)};
    if (format == TRACE_IMAGE_CUBIN)
        each_cubin_kernel(bytes, visit, data);
    else if (format == TRACE_IMAGE_PTX)
        each_ptx_kernel(bytes, visit, data);
}
