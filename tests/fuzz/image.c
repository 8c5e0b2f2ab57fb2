/* Fuzzes the preload's parsers of code images and of CPython's line tables. */
#include "record/cuda/image.h"

#include "record/stacks/line_table.h"
#include "rig.h"

#include <limits.h>

struct bounds {
    const char *start, *end;
};

static void visit(const char *name, size_t length, void *data)
{
    const struct bounds *image = data;
    REQUIRE(name >= image->start && name + length <= image->end);
}

void fuzz_one(const uint8_t *data, size_t size)
{
    REQUIRE(image_identify(data, size).size <= size);
    REQUIRE(image_sample(data, size, 0).size <= size);
    image_each_kernel(data, size, visit,
                      &(struct bounds){(const char *)data, (const char *)data + size});

    const int first_lines[] = {INT_MIN, 1, INT_MAX};
    for (size_t i = 0; size && i < COUNT_OF(first_lines); i++) {
        size_t offset = (size_t)data[size - 1] << 4 * i;
        REQUIRE(line_in_table_3_10(data, size, first_lines[i], offset) >= -1);
        REQUIRE(line_in_table_3_11(data, size, first_lines[i], offset) >= -1);
    }
}
