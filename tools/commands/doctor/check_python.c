/* Checks the Python interpreter, whether kprof can read its stacks, and the kprof package. */
#include "checks.h"
#include "record/stacks/cpython_layout.h"

/* Removes the working folder from sys.path, so that no file there is imported by mistake. */
#define PRELUDE "import sys; sys.path[:] = filter(None, sys.path); import json\n"

#define QUOTED(text) #text
#define NUMBER(macro) QUOTED(macro)

static const char describe_interpreter[] = PRELUDE
    "import glob, os, platform\n"
    "def text(path): return path.encode('utf-8', 'backslashreplace').decode('utf-8')\n"
    "def exports(symbol):\n"
    "    try: import ctypes\n"
    "    except ImportError: return None\n"
    "    return hasattr(ctypes.CDLL(None), symbol)\n"
    "def debug_offsets():\n"
    "    if sys.version_info < (3, 13) or not exports('_PyRuntime'): return None\n"
    "    import ctypes\n"
    "    words = ctypes.c_int64 * " NUMBER(
        CPYTHON_DEBUG_WORDS) "\n"
                             "    return list(words.in_dll(ctypes.CDLL(None), '_PyRuntime'))\n"
                             "wheels = [os.path.join(folder, 'nvidia') for folder in sys.path]\n"
                             "print('\\n' + json.dumps({\n"
                             "    'path': text(sys.executable), 'version': "
                             "platform.python_version(),\n"
                             "    'implementation': platform.python_implementation(),\n"
                             "    'major': sys.version_info[0], 'minor': sys.version_info[1],\n"
                             "    'prerelease': sys.version_info[3] in ('alpha', 'beta'),\n"
                             "    'free_threaded': 'free-threading' in sys.version,\n"
                             "    'traces_references': hasattr(sys, 'getobjects') and "
                             "sys.version_info < (3, 13),\n"
                             "    'exports_api': exports('Py_GetVersion'), 'debug_offsets': "
                             "debug_offsets(),\n"
                             "    'libraries': [text(path) for folder in wheels if "
                             "os.path.isdir(folder)\n"
                             "                  for path in sorted(glob.glob(glob.escape(folder) + "
                             "'/*/lib/lib*.so.*'))]}))\n";

static const char describe_package[] = PRELUDE
    "from kprof import census, __file__ as path\n"
    "print('\\n' + json.dumps({'path': path.encode('utf-8', 'backslashreplace').decode()}))\n";

static bool has_known_layout(const json_t *answer)
{
    if (strcmp(text_at(answer, "implementation"), "CPython") != 0 ||
        number_at(answer, "major") != 3 || is_true_at(answer, "traces_references"))
        return false;
    uint64_t words[CPYTHON_DEBUG_WORDS];
    for (size_t i = 0; i < CPYTHON_DEBUG_WORDS; i++)
        words[i] = json_integer_value(json_array_get(json_object_get(answer, "debug_offsets"), i));
    struct cpython_build build = {number_at(answer, "minor"), is_true_at(answer, "free_threaded"),
                                  is_true_at(answer, "prerelease"), words};
    return cpython_layout_find(build, &(struct cpython_layout){0});
}

static void check_stacks(struct check *check, const json_t *answer)
{
    check_note(check, "%s %s%s, %s", text_at(answer, "implementation"), text_at(answer, "version"),
               is_true_at(answer, "free_threaded") ? " (free-threaded)" : "",
               text_at(answer, "path"));
    if (!has_known_layout(answer)) {
        check_note(check,
                   "kprof reads the stacks of CPython 3.%d to 3.%d, and of later versions whose "
                   "_Py_DebugOffsets it understands",
                   CPYTHON_OLDEST, CPYTHON_NEWEST_TESTED);
        check_problem(check, STATUS_FAILED, "this Python's frames cannot be read",
                      "Use one of those, or name the program's interpreter with --python.");
    } else if (json_is_false(json_object_get(answer, "exports_api"))) {
        check_note(check, "it exports no C API");
        check_problem(check, STATUS_FAILED, "this Python's frames cannot be read",
                      "Use a build of Python that can load extension modules.");
    }
}

static void check_package(struct diagnosis *diagnosis, const char *interpreter)
{
    const struct probe *probe =
        probe_require_answer(probe_run(STRINGS(interpreter, "-B", "-c", describe_package)));
    const char *path = probe->failure ? NULL : text_at(probe->answer, "path");
    struct check *check = check_add(diagnosis, "python-package", FOR(PYTHON_PACKAGE));
    check_copy_facts(check, probe->answer, STRINGS("path"));
    if (path) {
        check_note(check, "%s", path);
    } else if (strstr(probe->output, "No module named 'kprof'")) {
        check_note(check, "not installed for this Python");
        check_problem(
            check, STATUS_MISSING, "the package is not installed",
            "Install kprof with this Python's pip. Only programs that import it need it.");
    } else {
        check_note(check, "the import %s", probe->failure ?: "failed");
        check_problem(check, STATUS_FAILED, "the package does not import",
                      "Install kprof again with this Python's pip.");
    }
}

const json_t *check_python(struct diagnosis *diagnosis, const char *interpreter)
{
    const char *name = interpreter ?: "python3";
    struct probe *probe = probe_run(STRINGS(name, "-B", "-c", describe_interpreter));
    if (probe->is_missing && !interpreter)
        probe = probe_run(STRINGS(name = "python", "-B", "-c", describe_interpreter));
    if (!text_at(probe->answer, "path") || !text_at(probe->answer, "version") ||
        !text_at(probe->answer, "implementation")) {
        json_decref(probe->answer);
        probe->answer = NULL;
    }
    probe_require_answer(probe);

    struct check *check = check_add(diagnosis, "python", FOR(PYTHON_STACKS));
    check_copy_facts(check, probe->answer,
                     STRINGS("path", "version", "implementation", "free_threaded"));
    if (probe->failure) {
        check->features |= FOR(PYTHON_PACKAGE);
        if (probe->is_missing && !interpreter)
            check_note(check, "no python3 or python in PATH");
        else
            check_note(check, "%s %s", name, probe->failure);
        check_problem(check, probe->is_missing ? STATUS_MISSING : STATUS_FAILED,
                      "no working Python",
                      "Name the program's interpreter with --python. Other programs need none.");
        check = check_add(diagnosis, "python-package", FOR(PYTHON_PACKAGE));
        check_copy_facts(check, NULL, STRINGS("path"));
        check_skip(check, "no working Python", NULL);
    } else {
        check_stacks(check, probe->answer);
        check_package(diagnosis, name);
    }
    return json_object_get(probe->answer, "libraries");
}
