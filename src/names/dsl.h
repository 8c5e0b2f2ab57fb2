/* Reads the kernel names that Julia, the CuTe DSL and Numba make, which are not those of C++. */
#pragma once

#include "base/span.h"

bool dsl_is_julia(const char *symbol);

/* Returns the package that defines a Numba kernel, or an empty span for any other symbol. */
struct span dsl_numba_package(const char *symbol);

/* Writes the label of a Julia or CuTe DSL kernel. Returns false for any other symbol. */
bool dsl_label(const char *symbol, size_t limit, struct text *label);
