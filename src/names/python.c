/* Classifies Python files by their path and module name. */
#include "names/python.h"

#include "base/span.h"

static const char *after_last(const char *text, const char *part)
{
    const char *after = NULL;
    for (const char *at = text; (at = strstr(at, part)); at++)
        after = at + strlen(part);
    return after;
}

const char *names_python_package_path(const char *file)
{
    return after_last(file, "/site-packages/") ?: after_last(file, "/dist-packages/");
}

static const char *below_standard_library(const char *file)
{
    const char *version = after_last(file, "/lib/python3.") ?: after_last(file, "/lib64/python3.");
    const char *end = version ? version + strspn(version, "0123456789t") : NULL;
    return end && *end == '/' ? end + 1 : NULL;
}

const char *names_python_installed_path(const char *file)
{
    return names_python_package_path(file) ?: below_standard_library(file);
}

bool names_python_is_in(const char *module, const char *package)
{
    size_t length = strlen(package);
    return strncmp(module, package, length) == 0 && (!module[length] || module[length] == '.');
}

/* Inductor names a file for its hash, as in "gl/cgl6p...bh.py", in whatever folder it is given. */
static bool is_inductors(const char *file)
{
    const size_t hash_length = 52;
    const char *name = basename(file);
    return strspn(name, "abcdefghijklmnopqrstuvwxyz234567") == hash_length && *name == 'c' &&
           strcmp(name + hash_length, ".py") == 0 && name - file >= 3 &&
           strncmp(name - 3, name + 1, 2) == 0;
}

/* True for code that the user cannot edit. Interactive input, `python -c` and notebook cells also
 * have names in angle brackets, but the user wrote them. */
static bool is_generated(const char *file)
{
    if (string_starts_with(file, "<string>") || string_starts_with(file, "<stdin") ||
        string_starts_with(file, "<python-input") || string_starts_with(file, "<ipython-input"))
        return false;
    return *file == '<' || is_inductors(file) || strstr(file, "/torchinductor_") ||
           (strstr(file, "/kprof-cold-") && strstr(file, "/inductor/"));
}

enum python_code names_python_code(const char *file, const char *module)
{
    static const char frameworks[] =
        "cuda cupy cupy_backends jax jaxlib numba numba_cuda pycuda torch tensorflow triton warp";
    if (is_generated(file) || names_python_is_in(module, "kprof") ||
        names_python_is_in(module, "kprof_frameworks"))
        return PYTHON_FRAMEWORK;
    if (!names_python_package_path(file))
        return below_standard_library(file) ? PYTHON_FRAMEWORK : PYTHON_OWN;
    struct span package = {module, strcspn(module, ".")};
    return span_is_one_of(package, frameworks) ? PYTHON_FRAMEWORK : PYTHON_INSTALLED;
}
