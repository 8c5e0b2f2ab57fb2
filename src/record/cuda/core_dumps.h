/* Records where the driver will write this process's GPU core dump, or why it will write none. */
#pragma once

void core_dumps_start(void);
