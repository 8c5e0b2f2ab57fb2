/* Finds a kernel's origin: the project that wrote it, judged by its name and its library. */
#pragma once

#include "base/span.h"

/* Returns a static lower-case name such as "cupy", or NULL when unknown. `library` is the file name
 * of the shared object that holds or loaded the kernel's code, or NULL. */
const char *names_origin(const char *symbol, const char *library);

/* Returns the origin of a name that shows its author even when another package asked for the
 * kernel, such as "cupy_add__float32". NULL for any other name. */
const char *names_generator(const char *symbol);

/* Returns the usual name of a shared object, such as "cuBLAS", as a static string. NULL if
 * unknown. */
const char *names_library(const char *file_name);

/* True for cuBLAS, cuDNN, cuFFT and NVIDIA's other libraries of precompiled kernels. */
bool names_is_cuda_library(const char *file_name);

/* Returns the outermost namespace, which can serve as an origin when many unknown kernels share it.
 * It is empty if there is none or it is generic. */
struct span names_namespace(const char *symbol);

/* True for names that are too generic to identify a kernel, such as "kernel", "triton_" and "f". */
bool names_is_generic(const char *symbol);
