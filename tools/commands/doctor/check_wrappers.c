/* Checks that the wrappers for --calls load, and match the libraries that are installed. */
#include "base/number.h"
#include "checks.h"
#include "formats/json.h"
#include "run/settings.h"
#include "run/wrappers.h"

struct library {
    const char *path;
    bool is_in_wheel;
};

typedef VECTOR(struct library) library_list;

/* Adds only names such as libcublas.so.13, which show the major version alone. */
static void add_library(library_list *libraries, const char *path, bool is_in_wheel)
{
    const char *version = path ? strstr(basename(path), ".so.") : NULL;
    if (version && !strchr(version + strlen(".so."), '.'))
        *APPEND(libraries) = (struct library){path, is_in_wheel};
}

static void add_libraries(library_list *libraries, const json_t *paths, bool are_in_wheels)
{
    for (size_t i = 0; i < json_array_size(paths); i++)
        add_library(libraries, json_string_value(json_array_get(paths, i)), are_in_wheels);
}

static library_list installed_libraries(const json_t *wheel_libraries)
{
    library_list libraries = {0};
    add_libraries(&libraries, wheel_libraries, true);
    const struct probe *probe = PROBE_SELF(INSPECT("libraries"));
    add_libraries(&libraries, json_object_get(probe->answer, "paths"), false);

    probe = probe_run(STRINGS("/sbin/ldconfig", "-p"));
    for (char *rest = probe->output, *line; (line = strsep(&rest, "\n"));)
        if (strstr(line, " => "))
            add_library(&libraries, strstr(line, " => ") + strlen(" => "), false);
    return libraries;
}

/* Returns the first installed copy of the wrapped library that has this `fit`. Its path is NULL if
 * there is none. */
static struct library find_copy(const library_list *libraries, const struct wrapper *wrapper,
                                enum wrappers_fit fit)
{
    vector_each(library, libraries)
        if (wrappers_fit(wrapper->soname, basename(library->path)) == fit)
            return *library;
    return (struct library){0};
}

static void check_fits(struct check *check, const wrapper_list *wrappers,
                       const library_list *libraries)
{
    char *fitting = NULL;
    char *absent = NULL;
    vector_each(wrapper, wrappers) {
        struct library same = find_copy(libraries, wrapper, WRAPPERS_FIT);
        struct library other = find_copy(libraries, wrapper, WRAPPERS_OTHER_MAJOR);
        /* Another major version is reported only if no copy fits, or if Python would use it. */
        if (same.path && (same.is_in_wheel || !other.is_in_wheel))
            other.path = NULL;
        json_array_append_new(json_object_get(check->facts, "wrappers"),
                              json_pack("{ss ss so so}", "name", wrapper->name, "wraps",
                                        wrapper->soname, "fitting", json_of_bytes(same.path),
                                        "other_major", json_of_bytes(other.path)));
        if (other.path) {
            check_note(check, "%s is for %s, not %s", wrapper->name, wrapper->soname, other.path);
            check_problem(check, STATUS_WARNING,
                          "calls into another major version are not recorded",
                          "Build kprof against the headers of the version that the program uses.");
        } else {
            text_join(same.path ? &fitting : &absent, ", ", text_format("%s", wrapper->name));
        }
    }
    if (fitting)
        check_note(check, "fit the installed libraries: %s", fitting);
    if (absent)
        check_note(check, "built for libraries that are not installed: %s", absent);
    free(fitting);
    free(absent);
}

static void check_loading(struct check *check, size_t built)
{
    const struct probe *probe =
        PROBE_SELF("run", "--quiet", "--calls", "all", "--", own_command(), INSPECT("preload"));
    if (probe->failure || (size_t)number_at(probe->answer, "wrappers") < built) {
        if (probe->failure)
            check_note(check, "a test program with the wrappers %s", probe->failure);
        else
            check_note(check, "not all of them load");
        check_problem(check, STATUS_FAILED, "the wrappers do not load", "Install kprof again.");
    }
}

void check_wrappers(struct diagnosis *diagnosis, const char *preload, const json_t *wheel_libraries)
{
    struct check *check = check_add(diagnosis, "wrappers", FOR(CALLS));
    json_object_set_new(check->facts, "wrappers", json_array());
    if (!preload) {
        check_skip(check, "no preload", NULL);
        return;
    }
    wrapper_list wrappers = wrappers_list(preload);
    if (wrappers.count) {
        library_list libraries = installed_libraries(wheel_libraries);
        check_fits(check, &wrappers, &libraries);
        check_loading(check, wrappers.count);
        free(libraries.items);
    } else {
        check_note(check, "none were built");
        check_problem(check, STATUS_MISSING, "no wrappers",
                      "Build kprof where the headers of the libraries are installed.");
    }

    const char *asked = setting_text(SETTING_CALLS);
    char *error = asked ? wrappers_error(asked, &wrappers) : NULL;
    if (error) {
        check_note(check, "KPROF_CALLS: %s", error);
        check_problem(check, STATUS_FAILED, "`kprof run` rejects KPROF_CALLS",
                      "Correct or unset KPROF_CALLS.");
    }
    free(error);
    free(wrappers.items);
}
