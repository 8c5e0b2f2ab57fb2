/* Tells the user's own Python code from installed packages and frameworks, by its file's path. */
#pragma once

#include <stdbool.h>

enum python_code {
    PYTHON_FRAMEWORK, /* the standard library, generated code, and GPU frameworks */
    PYTHON_INSTALLED, /* any other installed package */
    PYTHON_OWN,       /* the user's code */
};

enum python_code names_python_code(const char *file, const char *module);

/* Returns the part of the path below site-packages, or NULL. */
const char *names_python_package_path(const char *file);

/* Returns the part of the path below site-packages or the standard library's folder, or NULL. */
const char *names_python_installed_path(const char *file);

/* True for the package itself and any module in it. */
bool names_python_is_in(const char *module, const char *package);
