// The pieces of a name that a label leaves out, and that may tell two equal labels apart.
#pragma once

#include "base/span.h"

// Adds the kernel's namespaces as "a::b::", less build details and what `label` already shows.
void difference_scope(const char *symbol, const char *label, struct text *out);

// Adds the parameter types, as "(int, float*)", unless lambdas are among them.
void difference_parameters(const char *symbol, const char *label, struct text *out);

// The word or number at `offset` of a demangled name. Empty for a build detail.
struct span difference_at(const char *demangled, size_t offset);
