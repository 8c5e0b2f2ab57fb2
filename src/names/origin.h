// Whose kernel is it? Judged from its name and the library that holds it.
#pragma once

#include <stdbool.h>
#include <stddef.h>

// A static lower-case name such as "cupy", or NULL when nothing is known. `library` is the base
// name of the shared object that holds or loaded the kernel's code, or NULL.
const char *names_origin(const char *symbol, const char *library);

// The static friendly name of a shared object, such as "cuBLAS", or NULL.
const char *names_library(const char *file_name);

// True for cuBLAS, cuDNN, cuFFT and NVIDIA's other libraries of precompiled kernels.
bool names_is_cuda_library(const char *file_name);

// Finds the leading word or outermost namespace, which can serve as an origin when many unknown
// kernels share it. *start points into the symbol. Returns 0 if there is none or it is generic.
size_t names_prefix_length(const char *symbol, const char **start);

// True for names such as "kernel", "triton_" and "f".
bool names_tells_nothing(const char *symbol);
