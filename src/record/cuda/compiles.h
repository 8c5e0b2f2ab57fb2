/* Records run-time compiles and links, with their options, inputs and outputs. */
#pragma once

#include "record/cuda/timed_call.h"

#include <stddef.h>

/* An NVRTC program or a link, until its handle is destroyed. Only one thread at a time uses it, as
 * CUDA requires. The functions here accept NULL for a build that we do not know. */
struct build;

/* Only an NVRTC program has a name. */
struct build *build_start(const void *handle, const char *name);
struct build *build_of(const void *handle);
void build_end(const void *handle);

/* Adds an option, source, header or name expression. */
void build_add_text(struct build *build, enum trace_part_role role, const char *name,
                    const char *text);
void build_add_options(struct build *build, size_t count, const char *const *options);
/* `buffer` is where the driver will write why a link failed. It stays valid during the link. */
void build_watch_log(struct build *build, const char *buffer, size_t size);
bool build_has_option(const struct build *build, const char *option);

struct link_input {
    const char *name;
    const void *image;
    size_t size;
    bool is_file;
};

#define INPUT_DATA(name, image, size) ((struct link_input){name, image, size, false})
#define INPUT_FILE(path) ((struct link_input){path, .is_file = true})

/* Adds an input of a link. Linkers compile each input as they get it, so the call's time counts
 * too. If the input was rejected, also record the call as a failed link. */
void build_add_input(struct build *build, const struct timed_call *call, struct link_input input);

/* Gives the name of our NVTX range around the compile. */
const char *build_range_name(const struct build *build);

/* Returns the record for the compile's outputs, or 0. */
trace_ref record_compile(struct build *build, enum trace_compiler compiler,
                         const struct timed_call *call, const char *log);
/* Set `list_kernels` for only one of a compile's outputs, since all hold the same kernels. */
void record_output(trace_ref compile, const void *image, size_t size, bool list_kernels);
/* No larger image can have come from a compile in this process. */
size_t record_largest_output(void);
