/* Code images, which come with no size: what one is, its identity, and the kernels in it. */
#pragma once

#include "trace/format.h"

#include <stddef.h>

/* For an image that the driver has accepted, where only the image tells its own size. */
#define IMAGE_UNBOUNDED (SIZE_MAX / 2)

/* Up to this size an image is always hashed whole. */
#define IMAGE_SMALL (256 << 10)

/* Looks through the wrapper that nvcc puts around a fat binary. */
const void *image_unwrap(const void *image);
/* Reads the first bytes only. */
enum trace_image_format image_format(const void *image, size_t limit);
/* 0 when it cannot be told. */
size_t image_size(const void *image);
/* Equal content gives an equal digest, whatever follows it within `limit`. No compile that we see
 * makes a fat binary, so samples of a large one are identity enough. */
struct trace_image image_identify(const void *image, size_t limit);
/* The same, and samples also do for any other image that is larger than `whole_up_to`. */
struct trace_image image_sample(const void *image, size_t limit, size_t whole_up_to);

typedef void image_kernel_visitor(const char *name, size_t length, void *data);
/* Finds them in PTX and cubins. */
void image_each_kernel(const void *image, size_t limit, image_kernel_visitor *visit, void *data);
