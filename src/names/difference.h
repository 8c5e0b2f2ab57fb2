/* Finds the parts of a kernel's name that its label leaves out. They can tell equal labels
 * apart. */
#pragma once

#include "base/span.h"

/* Adds the kernel's namespaces as "a::b::". Leaves out those that `label` already shows, and those
 * that depend on the build. */
void difference_scope(const char *symbol, const char *label, struct text *out);

/* Adds the parameter types, as "(int, float*)", unless lambdas are among them. */
void difference_parameters(const char *symbol, const char *label, struct text *out);

/* Returns the word or number at `offset` of a demangled name. It is empty if it depends on the
 * build, as a version or a hash does. */
struct span difference_at(const char *demangled, size_t offset);
