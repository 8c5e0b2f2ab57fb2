/* The dynamic linker's list of objects, read without waiting for the host. */
#pragma once

#include <stddef.h>

struct dl_phdr_info;
typedef int object_visitor(struct dl_phdr_info *info, size_t size, void *data);

/* From the constructor. Until then, or with a glibc that it cannot make out, a walk may wait. */
void loader_survey(void);
/* As dl_iterate_phdr, but two walks may run at once, and the visitor gets no TLS fields. */
int loader_walk(object_visitor *visitor, void *data);

/* Around every dlclose. */
void loader_close_begins(void);
void loader_close_ends(void);
/* In the child, before anything is mapped. */
void loader_notice_fork(void);
