/* Reads code images (PTX, cubins and fat binaries): their format, size, digest and kernels. */
#pragma once

#include "trace/format.h"

#include <stddef.h>

/* The limit for an image that came with no size. Use it only once the driver has accepted it. */
#define IMAGE_UNBOUNDED (SIZE_MAX / 2)

/* Up to this size an image is always hashed whole. */
#define IMAGE_SMALL (256 << 10)

/* Skips the wrapper that nvcc puts around a fat binary. */
const void *image_unwrap(const void *image);
/* Reads the first bytes only. */
enum trace_image_format image_format(const void *image, size_t limit);
/* Gives 0 when the size is unknown. */
size_t image_size(const void *image);
/* Equal content gives an equal digest, whatever follows it within `limit`. Only samples of a large
 * fat binary are hashed, since no run-time compile makes one. */
struct trace_image image_identify(const void *image, size_t limit);
/* The same, but it also samples any other image that is larger than `whole_up_to`. */
struct trace_image image_sample(const void *image, size_t limit, size_t whole_up_to);

typedef void image_kernel_visitor(const char *name, size_t length, void *data);
/* Finds the kernels in PTX and cubins. */
void image_each_kernel(const void *image, size_t limit, image_kernel_visitor *visit, void *data);
