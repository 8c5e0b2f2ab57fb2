/* Tells the packages that write kernels from those that only compile and load them. */
#pragma once

#include "base/span.h"

/* One project has one origin, whichever of its packages is seen: "torch" gives "pytorch". */
struct span names_package_origin(struct span package);

/* Returns the package of a Python frame. It is empty for code that only compiles for its caller. */
struct span names_python_author(const char *file, const char *module);

/* True for any module of a package that compiles kernels for others, such as CuPy or Numba. */
bool names_is_compiler_module(const char *module);

/* Returns the Python package that a shared object belongs to, or an empty span. */
struct span names_object_author(const char *path);

/* False for a script or another single file. */
bool names_is_in_package(const char *file, const char *module);

/* What a shared object or program is to the code that it compiles or loads. */
enum caller_kind {
    CALLER_AUTHOR,    /* the code is its own */
    CALLER_FRAMEWORK, /* it builds kernels for Python code, as CuPy does */
    CALLER_BINDING,   /* it passes any call on, as ctypes does */
};

enum caller_kind names_caller_kind(const char *path);
