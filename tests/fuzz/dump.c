/* Fuzzes the reader of GPU core dumps. */
#include "base/text.h"
#include "census/load/core_dump.h"
#include "rig.h"

void fuzz_one(const uint8_t *data, size_t size)
{
    struct core_dump dump = {0};
    const char *problem = core_dump_read(&dump, rig_file(0, data, size));
    REQUIRE(problem || (dump.path && dump.symbol));
    REQUIRE(dump.has_block || !dump.has_thread);
    const char *texts[] = {dump.symbol, dump.function, dump.exception, dump.source_line,
                           dump.inlined_from};
    for (size_t i = 0; i < COUNT_OF(texts); i++) {
        char *valid = texts[i] ? text_valid(texts[i]) : NULL;
        REQUIRE(!valid || (dump.path && strcmp(valid, texts[i]) == 0));
        free(valid);
    }
    core_dump_free(&dump);
}
