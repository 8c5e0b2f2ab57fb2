/* The checks, each of which adds what it finds to a diagnosis. */
#pragma once

#include "diagnosis.h"
#include "inspect.h"
#include "probe.h"

/* Malloc'd; the preload's path where it loads, else NULL. */
char *check_preload(struct diagnosis *diagnosis);
void check_glibc(struct diagnosis *diagnosis);
void check_other_preloads(struct diagnosis *diagnosis);
void check_settings(struct diagnosis *diagnosis);
void check_folder(struct diagnosis *diagnosis);
void check_unwinder(struct diagnosis *diagnosis);
void check_nsys(struct diagnosis *diagnosis);

/* `interpreter` may be NULL. Gives the paths of the libraries in its NVIDIA wheels. */
json_t *check_python(struct diagnosis *diagnosis, const char *interpreter);

/* True when it starts and has a GPU. */
bool check_driver(struct diagnosis *diagnosis);
/* `obstacle`, unless NULL, says why the preload cannot be asked. */
void check_cupti(struct diagnosis *diagnosis, const json_t *wheel_libraries, const char *obstacle);
/* `preload` may be NULL. */
void check_wrappers(struct diagnosis *diagnosis, const char *preload,
                    const json_t *wheel_libraries);
