/* Records loads and unloads of modules and libraries. */
#pragma once

#include "record/cuda/timed_call.h"

/* Unlike a handle, an id is never reused. 0 is a module whose load we did not see. */
typedef uint64_t module_id;

/* Exactly one of `image` and `file` is set. `module` is NULL when the load failed. */
void record_load(const struct timed_call *call, const char *function, const void *module,
                 const void *image, const char *file);
void record_module_alias(const void *module, const void *library);

struct unload {
    module_id module;
    uint32_t calls_before;
};

/* This takes two steps, since another thread may get the handle as soon as the driver frees it. */
struct unload record_unload_begin(const void *module);
void record_unload_end(struct unload unload, const void *module, int result);

/* These need the lock. */
module_id module_of(const void *handle);
bool module_is_loaded(module_id module);
trace_ref module_load(module_id module);
