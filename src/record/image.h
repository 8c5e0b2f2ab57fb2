/* Code images, which come with no size: what one is, its identity, and the kernels in it. */
#pragma once

#include "trace/format.h"

#include <stddef.h>

/* For an image that the driver has accepted, where only the image tells its own size. */
#define IMAGE_UNBOUNDED (SIZE_MAX / 2)

/* Looks through the wrapper that nvcc puts around a fat binary. */
const void *image_unwrap(const void *image);
/* Reads the first bytes only. */
enum trace_image_format image_format(const void *image, size_t limit);
/* Equal content gives an equal digest, whatever follows it within `limit`. */
struct trace_image image_identify(const void *image, size_t limit);

typedef void image_kernel_visitor(const char *name, size_t length, void *data);
/* Finds them in PTX and cubins. */
void image_each_kernel(const void *image, size_t limit, image_kernel_visitor *visit, void *data);
