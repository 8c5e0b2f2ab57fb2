/* The identity of a code image in a file. */
#pragma once

#include "trace/format.h"

/* All zero when the file cannot be read. */
struct trace_image image_identify_file(const char *path);
