/* Checks the CUDA driver, the GPUs and CUPTI. */
#include "../../../hooks/table.h"
#include "base/number.h"
#include "checks.h"
#include "run/settings.h"
#include "trace/reader.h"

#include <cuda.h>
#include <errno.h>
#include <unistd.h>

enum {
    OLDEST_DRIVER = 12000
};

#define CUPTI_NOT_CHECKED "CUPTI was not checked"
/* The two arguments for "%d.%d". */
#define MAJOR_MINOR(version) (int)((version) / 1000), (int)((version) % 1000 / 10)

static void check_version(struct check *check, json_int_t version)
{
    if (version < OLDEST_DRIVER) {
        check_problem(check, STATUS_FAILED, "the driver is older than CUDA 12",
                      "Upgrade the driver to one for CUDA 12 or later.");
    } else if (version / 10 > NEWEST_KNOWN_DRIVER / 10) {
        check_note(check, "kprof knows up to CUDA %d.%d", MAJOR_MINOR(NEWEST_KNOWN_DRIVER));
        check_problem(check, STATUS_WARNING, "newer launch functions are not counted",
                      "Upgrade kprof. Until then, a report says so if it has missed calls.");
    }
}

static void check_library(struct diagnosis *diagnosis, const struct probe *probe)
{
    const char *path = text_at(probe->answer, "path");
    json_int_t version = number_at(probe->answer, "version");
    struct check *check = check_add(diagnosis, "driver", FOR(LAUNCHES));
    check_copy_facts(check, probe->answer, STRINGS("path", "version"));
    if (!path) {
        const char *error = probe->failure ?: text_at(probe->answer, "error");
        check_note(check, "%s%s", probe->failure ? "libcuda.so.1 " : "", error);
        check_problem(check, probe->failure ? STATUS_FAILED : STATUS_MISSING, "no CUDA driver",
                      "Install NVIDIA's driver, or give the container a GPU. Traces from other "
                      "machines can be read without one.");
        return;
    }
    check->found = version ? text_format("CUDA %d.%d", MAJOR_MINOR(version)) : NULL;
    text_append(&check->found, ", ", "%s", path);
    if (number_at(probe->answer, "result") == CUDA_ERROR_STUB_LIBRARY) {
        check_note(check, "it is the toolkit's stub");
        check_problem(check, STATUS_FAILED, "no CUDA driver",
                      "Take the toolkit's stubs folder out of LD_LIBRARY_PATH.");
    } else if (version) {
        check_version(check, version);
    }
}

/* Returns a text such as "8 x NVIDIA H100, 1 x NVIDIA T4". */
static char *devices_text(const json_t *devices)
{
    char *text = NULL;
    for (size_t i = 0, alike = 1; i < json_array_size(devices); i++, alike++) {
        const json_t *name = json_array_get(devices, i);
        if (!json_equal(name, json_array_get(devices, i + 1))) {
            text_append(&text, ", ", "%zu x %s", alike, json_string_value(name));
            alike = 0;
        }
    }
    return text;
}

static bool check_gpus(struct diagnosis *diagnosis, const struct probe *probe)
{
    const json_t *answer = probe->answer;
    struct check *check = check_add(diagnosis, "gpus", FOR(LAUNCHES));
    check->found = devices_text(json_object_get(answer, "devices"));
    check_copy_facts(check, answer, STRINGS("devices"));
    json_int_t result = number_at(answer, "result");
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (!text_at(answer, "path") || result == CUDA_ERROR_STUB_LIBRARY) {
        check_skip(check, "no driver", NULL);
    } else if (probe->failure || (result != CUDA_SUCCESS && result != CUDA_ERROR_NO_DEVICE)) {
        const char *name = text_at(answer, "result_name");
        if (probe->failure)
            check_note(check, "cuInit %s", probe->failure);
        else
            check_note(check, "cuInit returned %s (%d)", name ?: "an error", (int)result);
        check_problem(check, STATUS_FAILED, "the driver does not start",
                      "No CUDA program can run here. See what `nvidia-smi` says.");
    } else if (!check->found) {
        check_note(check, "none");
        check_problem(check, STATUS_MISSING, "no GPU",
                      visible ? "Unset CUDA_VISIBLE_DEVICES, or set it to a GPU's number."
                              : "Run on a machine, or in a job or container, that has a GPU.");
    }
    if (visible)
        check_note(check, "CUDA_VISIBLE_DEVICES=%s", visible);
    return check->status == STATUS_OK;
}

bool check_driver(struct diagnosis *diagnosis)
{
    const struct probe *probe = PROBE_SELF(INSPECT("driver"));
    check_library(diagnosis, probe);
    return check_gpus(diagnosis, probe);
}

static void judge_cupti(struct check *check, const struct probe *probe, bool has_trace,
                        uint32_t gaps)
{
    const char *path = text_at(probe->answer, "path");
    check_copy_facts(check, probe->answer, STRINGS("path", "version"));
    if (path)
        check_note(check, "%s", path);
    if (text_at(probe->answer, "error")) {
        check_skip(check, text_at(probe->answer, "error"), CUPTI_NOT_CHECKED);
    } else if (probe->failure) {
        check_note(check, "a program under --gpu-time %s", probe->failure);
        check_problem(check, STATUS_FAILED, "CUPTI does not start",
                      "Leave --gpu-time off, or put a CUPTI that fits the driver first in "
                      "LD_LIBRARY_PATH.");
    } else if (!has_trace) {
        check->features |= FOR(LAUNCHES);
        check_note(check, "a program that started the driver left no trace");
        check_problem(check, STATUS_FAILED, "a test program left no trace",
                      "See whether TMPDIR has room, and try without the other preloads.");
    } else if (gaps & TRACE_GAP_CUPTI_TAKEN) {
        check_note(check, "another tool has it");
        check_problem(check, STATUS_FAILED, "another tool has CUPTI",
                      "Only one tool can use CUPTI at a time. Run outside nsys and ncu, with "
                      "CUDA_INJECTION64_PATH unset.");
    } else if (gaps & TRACE_GAP_CUPTI_MISSING) {
        check_note(check, path ? "it lacks functions" : "none that fits the driver");
        check_problem(check, STATUS_MISSING, "no CUPTI",
                      "Install the toolkit's CUPTI, no newer than the driver, and point CUDA_HOME "
                      "or LD_LIBRARY_PATH at it. This is not needed if the program has a CUPTI "
                      "beside its own CUDA libraries.");
    } else if (gaps & TRACE_GAP_CUPTI_FAILED) {
        check_note(check, "it has an unknown version, or failed to start");
        check_problem(check, STATUS_FAILED, "CUPTI does not start",
                      "Use a CUPTI 12 or 13 that fits the driver and the GPU.");
    }
}

/* Returns the CUDA runtime among the libraries of Python's wheels, or NULL. */
static const char *wheel_runtime(const json_t *libraries)
{
    for (size_t i = json_array_size(libraries); i-- > 0;) {
        const char *path = json_string_value(json_array_get(libraries, i));
        if (path && strstr(path, "/libcudart.so."))
            return path;
    }
    return NULL;
}

/* Calls cuInit under `kprof run --gpu-time`, so that the preload looks for CUPTI exactly as it does
 * in a real run. Returns true if CUPTI works. */
static bool try_cupti(struct check *check, const char *runtime)
{
    sigset_t mask_before = block_interruptions();
    char *folder = text_format("%s/kprof-doctor-XXXXXX", variable_text("TMPDIR") ?: "/tmp");
    if (mkdtemp(folder)) {
        const struct probe *probe = PROBE_SELF("run", "--quiet", "--gpu-time", "-o", folder, "--",
                                               own_command(), INSPECT("cupti", "--", runtime));
        bool has_trace = false;
        uint32_t gaps = 0;
        path_list traces = {0};
        inputs_add(&traces, folder, NULL, NULL);
        vector_each(path, &traces) {
            struct trace trace;
            has_trace |= !trace_read(&trace, *path);
            gaps |= trace.header.gaps;
            trace_free(&trace);
            unlink(*path);
        }
        inputs_free(&traces);
        rmdir(folder);
        judge_cupti(check, probe, has_trace, gaps);
    } else {
        check_note(check, "not checked: cannot make %s: %s", folder, strerror(errno));
        check_copy_facts(check, NULL, STRINGS("path", "version"));
        check_problem(check, STATUS_UNKNOWN, CUPTI_NOT_CHECKED, NULL);
    }
    free(folder);
    sigprocmask(SIG_SETMASK, &mask_before, NULL);
    return check->status == STATUS_OK;
}

void check_cupti(struct diagnosis *diagnosis, const json_t *wheel_libraries,
                 const char *skip_reason)
{
    struct check *check = check_add(diagnosis, "cupti", FOR(GPU_TIME));
    if (skip_reason) {
        check_copy_facts(check, NULL, STRINGS("path", "version"));
        check_skip(check, skip_reason, CUPTI_NOT_CHECKED);
        return;
    }
    bool works = try_cupti(check, "");
    const char *runtime = wheel_runtime(wheel_libraries);
    if (!runtime ||
        works == try_cupti(check_add(diagnosis, "python-cupti", FOR(GPU_TIME)), runtime))
        return;
    /* One of the two works, so the failure of the other is only a warning. */
    struct check *failed = &diagnosis->checks.items[diagnosis->checks.count - (works ? 1 : 2)];
    if (failed->status > STATUS_UNKNOWN && failed->features == FOR(GPU_TIME)) {
        failed->status = STATUS_WARNING;
        failed->effect = works ? "not with Python's CUDA wheels" : "only with Python's CUDA wheels";
    }
}
