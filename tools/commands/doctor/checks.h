/* Declares the checks of `kprof doctor`. Each adds its results to a diagnosis. */
#pragma once

#include "diagnosis.h"
#include "inspect.h"
#include "probe.h"

/* Returns the path of the preload, or NULL if it does not load. */
const char *check_preload(struct diagnosis *diagnosis);
void check_glibc(struct diagnosis *diagnosis);
void check_other_preloads(struct diagnosis *diagnosis);
void check_settings(struct diagnosis *diagnosis);
void check_folder(struct diagnosis *diagnosis);
void check_unwinder(struct diagnosis *diagnosis);
void check_nsys(struct diagnosis *diagnosis);

/* Checks `interpreter`, or the one in PATH if that is NULL. Returns the paths of the libraries in
 * its NVIDIA wheels, as a JSON array or NULL. */
const json_t *check_python(struct diagnosis *diagnosis, const char *interpreter);

/* Returns true if the driver starts and has a GPU. */
bool check_driver(struct diagnosis *diagnosis);
/* A `skip_reason` other than NULL says why CUPTI cannot be tried on this machine. */
void check_cupti(struct diagnosis *diagnosis, const json_t *wheel_libraries,
                 const char *skip_reason);
/* `preload` is the result of check_preload. */
void check_wrappers(struct diagnosis *diagnosis, const char *preload,
                    const json_t *wheel_libraries);
