/* Run-time compiles and links, from the creation of their handle to its end. */
#pragma once

#include "record/cuda/timed_call.h"

#include <stddef.h>

/* An NVRTC program or a link in the making. One thread at a time uses it, as its maker requires.
 * Every function here takes NULL for one that we do not know. */
struct build;

struct build *build_start(const void *handle, enum trace_compiler compiler, const char *name);
struct build *build_of(const void *handle);
void build_end(const void *handle);

/* An option, source, header or name expression. */
void build_add_text(struct build *build, enum trace_part_role role, const char *name,
                    const char *text);
void build_add_options(struct build *build, size_t count, const char *const *options);
/* Where the driver will write why a link failed. It must outlast the link. */
void build_watch_log(struct build *build, const char *buffer, size_t size);
bool build_has_option(const struct build *build, const char *option);
/* An input of a link. Linkers compile as they take it, so the call's time counts too. A refused
 * input is a failed link: record that call as one. */
void build_add_input(struct build *build, const struct timed_call *call, const char *name,
                     const void *image, size_t size);
void build_add_file(struct build *build, const struct timed_call *call, const char *path);

/* The name of the range around its compile. */
const char *build_range_name(const struct build *build, enum trace_compiler compiler);

/* Returns the compile's record, or 0. */
trace_ref record_compile(struct build *build, enum trace_compiler compiler,
                         const struct timed_call *call, const char *log);
/* `list_kernels` is for one of a compile's outputs, since all hold the same. */
void record_output(trace_ref compile, const void *image, size_t size, bool list_kernels);
/* No larger image can have come from a compile in this process. */
size_t record_largest_output(void);
