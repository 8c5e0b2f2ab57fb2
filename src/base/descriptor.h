/* Opens files safely from inside the profiled program. */
#pragma once

/* Like open() with O_CLOEXEC and mode 0666, but never returns descriptor 0, 1 or 2. A program that
 * has closed one of these may still write to it from another thread, and would damage our file. */
int descriptor_open(const char *path, int flags);
