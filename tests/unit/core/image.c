/* Tests how a code image is identified and how its kernels are listed. */
#include "record/cuda/image.h"
#include "base/index.h"
#include "seeded.h"

#include <criterion/criterion.h>
#include <elf.h>
#include <stdio.h>

enum {
    NAMES_SIZE = 200
};

static const char ptx[] = "//\n// .entry commented\n.version 8.0\n"
                          ".extern .entry declared(.param .u32 n);\n"
                          ".visible .entry first(\n)\n{ret;}\n"
                          ".func helper(){ret;}\n"
                          ".entry\tsecond {ret;}\n";

struct cubin {
    Elf64_Ehdr head;
    char names[24];
    Elf64_Sym symbols[3];
    Elf64_Shdr sections[3];
};

static const struct cubin cubin = {
    .head = {.e_ident = {ELFMAG0, 'E', 'L', 'F', ELFCLASS64},
             .e_shoff = offsetof(struct cubin, sections),
             .e_shentsize = sizeof(Elf64_Shdr),
             .e_shnum = 3},
    .names = "\0kernel\0helper",
    .symbols = {[1] = {.st_name = 1, .st_info = STT_FUNC, .st_other = 0x10, .st_shndx = 1},
                [2] = {.st_name = 8, .st_info = STT_FUNC, .st_shndx = 1}},
    .sections = {
        [1] = {.sh_type = SHT_STRTAB, .sh_offset = offsetof(struct cubin, names), .sh_size = 24},
        [2] = {.sh_type = SHT_SYMTAB,
               .sh_offset = offsetof(struct cubin, symbols),
               .sh_size = 3 * sizeof(Elf64_Sym),
               .sh_link = 1}}};

static void collect(const char *name, size_t length, void *names)
{
    size_t used = strlen(names);
    snprintf((char *)names + used, NAMES_SIZE - used, "%.*s ", (int)length, name);
}

Test(image, lists_the_kernels_that_it_defines)
{
    char names[NAMES_SIZE] = "";
    image_each_kernel(ptx, sizeof ptx, collect, names);
    image_each_kernel(&cubin, sizeof cubin, collect, names);
    cr_assert_str_eq(names, "first second kernel ");
}

Test(image, is_the_same_with_a_size_with_none_and_with_bytes_after_it)
{
    const void *images[] = {ptx, &cubin};
    const size_t sizes[] = {sizeof ptx - 1, sizeof cubin};
    for (size_t i = 0; i < 2; i++) {
        char padded[1024];
        memset(padded, 'x', sizeof padded);
        *(char *)mempcpy(padded + 1, images[i], sizes[i]) = '\0';
        struct trace_image exact = image_identify(images[i], sizes[i]);
        cr_expect_eq(exact.size, sizes[i]);
        cr_expect(digest_equal(exact.digest, image_identify(padded + 1, IMAGE_UNBOUNDED).digest));
        cr_expect(digest_equal(exact.digest, image_identify(padded + 1, sizeof padded - 1).digest));
    }
}

/* The sanitizer build sees a read outside the copy. */
Test(image, stays_within_a_cut_or_scrambled_one)
{
    uint64_t state = 3;
    size_t too_large = 0;
    for (int round = 0; round < 20000; round++) {
        size_t size = 1 + pick_below(&state, round % 2 ? sizeof ptx : sizeof cubin);
        char *copy = malloc(size);
        memcpy(copy, round % 2 ? (const void *)ptx : &cubin, size);
        for (size_t changes = pick_below(&state, 4); changes > 0; changes--)
            copy[pick_below(&state, size)] = (char)pick_below(&state, 256);
        char names[NAMES_SIZE] = "";
        image_each_kernel(copy, size, collect, names);
        too_large += image_identify(copy, size).size > size;
        free(copy);
    }
    cr_assert_eq(too_large, 0);
}
