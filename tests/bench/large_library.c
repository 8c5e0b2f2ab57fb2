/* Stands for one of NVIDIA's libraries: it holds a large image, and loads are its calls. */
#include "../programs/images.h"

#include <stddef.h>

enum {
    SIZE = 64 << 20
};

const struct {
    struct fatbin start;
    char rest[SIZE - sizeof(struct fatbin)];
} held = {.start = {0xba55ed50, 1, 16, SIZE - 16, {1, 0x101, 64, SIZE - 80, {0}}, PTX("")}};

int load_with(int (*load)(void **, const void *), void **module, const void *image)
{
    /* A tail call would hide the caller. */
    volatile int result = load(module, image);
    return result;
}
