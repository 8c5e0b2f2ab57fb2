/* Reads what faulted from a GPU core dump of the driver. */
#include "census/load/core_dump.h"

void core_dump_free(struct core_dump *dump)
{
    (void)dump;
}
