/* Fuzzes the reader of saved reports. The input is a JSON report of seeds/run.kprof, then a byte
 * that chooses a command. */
#include "rig.h"

#include <unistd.h>

void fuzz_one(const uint8_t *data, size_t size)
{
    static const char *const options[] = {"",
                                          "--format json",
                                          "--format csv --by origin",
                                          "--format markdown --by range",
                                          "--format json --by range",
                                          "--by call",
                                          "--by library --filter a",
                                          "--after 0"};
    const char *run = "seeds/run.kprof";
    REQUIRE(access(run, R_OK) == 0);
    if (!size)
        return;
    const char *path = rig_file(0, data, size - 1);
    const char *words = options[data[size - 1] % COUNT_OF(options)];
    int status;
    switch (data[size - 1] / COUNT_OF(options) % 4) {
    case 0:
        status = rig_kprof("diff %s %s %s", words, path, path);
        break;
    case 1:
        status = rig_kprof("diff %s --allow-incomplete --fail-on "
                           "new-kernels,launches=2%%,late-compiles %s %s",
                           words, run, path);
        break;
    case 2:
        status = rig_kprof("diff %s --since %s %s %s", words, path, path, run);
        break;
    default:
        status = rig_kprof("report %s --since %s %s", words, path, run);
    }
    REQUIRE(status >= 0 && status <= 2);
}
