/* The table at run time: hooks by name, and the pointers that we hand out for them. */
#pragma once

#include "hook.h"

const struct hook *hook_named(const char *name);

/* The variant that cuGetProcAddress means by a plain name, a version and the per-thread flag. */
const struct hook *hook_for_query(const char *name, int version, bool per_thread);

/* Whether `name` is a later _vN of a driver function that we hook. */
bool hook_is_unknown_variant(const char *name);

/* A function that runs the hook and then `real`; the same one each time. */
void *hook_wrap(const struct hook *hook, void *real);
/* Whether hook_wrap has given one for `real` before. */
bool hook_wraps(const struct hook *hook, const void *real);

void hooks_drop_unloaded(void);
