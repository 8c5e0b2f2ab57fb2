/* Computes the format, size and digest of a code image in a file. */
#pragma once

#include "trace/format.h"

/* The result is all zero when the file cannot be read. */
struct trace_image image_identify_file(const char *path);
