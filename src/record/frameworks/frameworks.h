/* Records which of the hooks of --frameworks work in this process. */
#pragma once

#include <stdbool.h>

void frameworks_start(void);
void frameworks_after_fork(void);

/* Call these without the lock. They open no trace: importing a framework is no use of CUDA. */
void record_frameworks_hooked(void);
void record_framework_note(const char *text);

/* `change` is 1 when a compile starts, and -1 when it ends. */
void record_xla_compiling(int change);
bool xla_is_compiling(void);
