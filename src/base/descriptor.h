#pragma once

/* open(), with close-on-exec and mode 0666, but never as descriptor 0, 1 or 2. A host that has
 * closed one of these may still use it from another thread, and would reach our file. */
int descriptor_open(const char *path, int flags);
