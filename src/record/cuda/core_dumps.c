/* Asks the driver for a GPU core dump at a fault, for --core. */
#include "record/cuda/core_dumps.h"

void core_dumps_start(void)
{
}
