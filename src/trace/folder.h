#pragma once

/* As `mkdir -p`. Returns 0 or an errno. */
int folder_make(const char *folder);
