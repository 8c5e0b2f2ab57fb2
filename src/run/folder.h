/* A run's folder, which others may be able to write to. */
#pragma once

#include <stdbool.h>

/* Beside the errno values. */
#define FOLDER_FOREIGN_LINK (-2)

/* As `mkdir -p`. Returns 0 or an error. */
int folder_make(const char *folder);
/* Whether the way leads through a link that another user has put into a shared folder. */
bool folder_has_foreign_link(const char *folder);
const char *folder_error_text(int error);

/* On a network file system, or FUSE. For a folder that is not there, says so of its parents. */
bool folder_is_remote(const char *folder);

/* Goes on while `visit` gives false, and gives its last answer. Safe in a signal handler. */
bool folder_find(const char *folder, bool (*visit)(const char *name, const void *data),
                 const void *data);
