/* Creates and lists folders safely, even where other users can write. */
#pragma once

#include <stdbool.h>

/* An error code that is not an errno; see folder_has_foreign_link. */
#define FOLDER_FOREIGN_LINK (-2)

/* Works like `mkdir -p`. Returns 0, an errno or FOLDER_FOREIGN_LINK. */
int folder_make(const char *folder);
/* True if the path goes through a symbolic link that another user put in a shared folder. */
bool folder_has_foreign_link(const char *folder);
/* Like strerror, and also knows FOLDER_FOREIGN_LINK. */
const char *folder_error_text(int error);

/* True on a network file system or FUSE. If the folder does not exist, its nearest parent
 * counts. */
bool folder_is_remote(const char *folder);

/* Calls `visit` for each name in the folder until it returns true, and returns whether it did. Safe
 * in a signal handler. */
bool folder_find(const char *folder, bool (*visit)(const char *name, const void *data),
                 const void *data);
