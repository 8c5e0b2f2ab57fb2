/* Asks the driver for a GPU core dump at a fault, for --core. */
#pragma once

void core_dumps_start(void);
