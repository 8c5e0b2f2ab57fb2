/* The driver, its GPUs, and CUPTI. */
#include "../../../hooks/table.h"
#include "checks.h"
#include "figures.h"
#include "trace/reader.h"

#include <cuda.h>
#include <errno.h>
#include <unistd.h>

enum {
    OLDEST_DRIVER = 12000
};

static char *cuda_version_text(json_int_t version)
{
    return text_format("CUDA %d.%d", (int)(version / 1000), (int)(version % 1000 / 10));
}

static void check_version(struct check *check, json_int_t version)
{
    if (version < OLDEST_DRIVER) {
        check_fault(check, STATUS_FAILED, "the driver is older than CUDA 12",
                    "Upgrade the driver to one for CUDA 12 or later.");
    } else if (version / 1000 > NEWEST_KNOWN_DRIVER / 1000) {
        check_say(check, text_format("kprof knows up to"));
        text_join(&check->found, " ", cuda_version_text(NEWEST_KNOWN_DRIVER));
        check_fault(check, STATUS_WARNING, "newer launch functions are not counted",
                    "Upgrade kprof. Until then, a report says so if it has missed calls.");
    }
}

static void check_library(struct diagnosis *diagnosis, const struct probe *probe)
{
    const char *path = text_at(probe->answer, "path");
    json_int_t version = number_at(probe->answer, "version");
    struct check *check = check_add(diagnosis, "driver", FOR(LAUNCHES), NULL);
    check_keep(check, probe->answer, WORDS("path", "version"));
    if (!path) {
        const char *error = probe->failure ? probe->failure : text_at(probe->answer, "error");
        check_say(check, text_format("%s%s", probe->failure ? "libcuda.so.1 " : "", error));
        check_fault(check, probe->failure ? STATUS_FAILED : STATUS_MISSING, "no CUDA driver",
                    "Install NVIDIA's driver, or give the container a GPU. Traces from other "
                    "machines can be read without one.");
        return;
    }
    check->found = version ? cuda_version_text(version) : NULL;
    text_join(&check->found, ", ", text_format("%s", path));
    if (number_at(probe->answer, "result") == CUDA_ERROR_STUB_LIBRARY) {
        check_say(check, text_format("it is the toolkit's stub"));
        check_fault(check, STATUS_FAILED, "no CUDA driver",
                    "Take the toolkit's stubs folder out of LD_LIBRARY_PATH.");
    } else if (version) {
        check_version(check, version);
    }
}

/* As "8 x NVIDIA H100, 1 x NVIDIA T4". */
static char *devices_text(const json_t *devices)
{
    char *text = NULL;
    for (size_t i = 0, alike = 1; i < json_array_size(devices); i++, alike++) {
        const json_t *name = json_array_get(devices, i);
        if (!json_equal(name, json_array_get(devices, i + 1))) {
            text_join(&text, ", ", text_format("%zu x %s", alike, json_string_value(name)));
            alike = 0;
        }
    }
    return text;
}

static bool check_gpus(struct diagnosis *diagnosis, const struct probe *probe)
{
    const json_t *answer = probe->answer;
    struct check *check = check_add(diagnosis, "gpus", FOR(LAUNCHES),
                                    devices_text(json_object_get(answer, "devices")));
    check_keep(check, answer, WORDS("devices"));
    json_int_t result = number_at(answer, "result");
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    if (!text_at(answer, "path") || result == CUDA_ERROR_STUB_LIBRARY) {
        check_say(check, text_format("not checked: no driver"));
        check_fault(check, STATUS_UNKNOWN, NULL, NULL);
    } else if (probe->failure || (result != CUDA_SUCCESS && result != CUDA_ERROR_NO_DEVICE)) {
        const char *name = text_at(answer, "result_name");
        check_say(check, probe->failure ? text_format("cuInit %s", probe->failure)
                                        : text_format("cuInit gave %s (%d)",
                                                      name ? name : "an error", (int)result));
        check_fault(check, STATUS_FAILED, "the driver does not start",
                    "No CUDA program can run here. See what `nvidia-smi` says.");
    } else if (!check->found) {
        check_say(check, text_format("none"));
        check_fault(check, STATUS_MISSING, "no GPU",
                    visible ? "Unset CUDA_VISIBLE_DEVICES, or let it name a GPU."
                            : "Run on a machine, or in a job or container, that has a GPU.");
    }
    if (visible)
        check_say(check, text_format("CUDA_VISIBLE_DEVICES=%s", visible));
    return check->status == STATUS_OK;
}

bool check_driver(struct diagnosis *diagnosis)
{
    struct probe probe = probe_self(true, WORDS(INSPECT("driver")));
    check_library(diagnosis, &probe);
    bool works = check_gpus(diagnosis, &probe);
    probe_free(&probe);
    return works;
}

/* A start of the driver under `kprof run --gpu-time`, so that the preload itself finds CUPTI. */
struct trial {
    struct probe probe;
    bool has_trace;
    uint32_t gaps;
};

static struct trial try_gpu_time(const char *runtime)
{
    struct trial trial = {0};
    sigset_t mask_before = hold_interruptions();
    const char *parent = getenv("TMPDIR");
    char *folder = text_format("%s/kprof-doctor-XXXXXX", parent && *parent ? parent : "/tmp");
    if (mkdtemp(folder)) {
        trial.probe = probe_self(true, WORDS("run", "--quiet", "--gpu-time", "-o", folder, "--",
                                             own_command(), INSPECT("cupti", "--", runtime)));
        path_list traces = {0};
        inputs_add(&traces, folder, NULL, NULL);
        vector_each(path, &traces) {
            struct trace trace;
            trial.has_trace |= !trace_read(&trace, *path);
            trial.gaps |= trace.header.gaps;
            trace_free(&trace);
            unlink(*path);
        }
        inputs_free(&traces);
        rmdir(folder);
    } else {
        trial.probe.failure = text_format("cannot make %s: %s", folder, strerror(errno));
    }
    free(folder);
    sigprocmask(SIG_SETMASK, &mask_before, NULL);
    return trial;
}

static void judge_trial(struct check *check, const struct trial *trial)
{
    const struct probe *probe = &trial->probe;
    const char *path = text_at(probe->answer, "path");
    check_keep(check, probe->answer, WORDS("path", "version"));
    if (path)
        check_say(check, text_format("%s", path));
    if (!probe->output || text_at(probe->answer, "error")) {
        check_say(check,
                  text_format("not checked: %s",
                              probe->output ? text_at(probe->answer, "error") : probe->failure));
        check_fault(check, STATUS_UNKNOWN, "CUPTI was not checked", NULL);
    } else if (probe->failure) {
        check_say(check, text_format("a program under --gpu-time %s", probe->failure));
        check_fault(check, STATUS_FAILED, "CUPTI does not start",
                    "Leave --gpu-time off, or put a CUPTI that fits the driver first in "
                    "LD_LIBRARY_PATH.");
    } else if (!trial->has_trace) {
        check->features |= FOR(LAUNCHES);
        check_say(check, text_format("a program that started the driver left no trace"));
        check_fault(check, STATUS_FAILED, "a trial left no trace",
                    "See whether TMPDIR has room, and try without the other preloads.");
    } else if (trial->gaps & TRACE_GAP_CUPTI_TAKEN) {
        check_say(check, text_format("another tool has it"));
        check_fault(check, STATUS_FAILED, "another tool has CUPTI",
                    "CUPTI serves one client. Run outside nsys and ncu, with "
                    "CUDA_INJECTION64_PATH unset.");
    } else if (trial->gaps & TRACE_GAP_CUPTI_MISSING) {
        check_say(check, text_format(path ? "it lacks functions" : "none that fits the driver"));
        check_fault(check, STATUS_MISSING, "no CUPTI",
                    "Install the toolkit's CUPTI, no newer than the driver, and name it in "
                    "CUDA_HOME or LD_LIBRARY_PATH. A program that has one beside its own CUDA "
                    "libraries needs none.");
    } else if (trial->gaps & TRACE_GAP_CUPTI_FAILED) {
        check_say(check, text_format("it is of an unknown version, or refused to start"));
        check_fault(check, STATUS_FAILED, "CUPTI does not start",
                    "Use a CUPTI 12 or 13 that fits the driver and the GPU.");
    }
}

static const char *wheel_runtime(const json_t *libraries)
{
    for (size_t i = json_array_size(libraries); i-- > 0;) {
        const char *path = json_string_value(json_array_get(libraries, i));
        if (path && strstr(path, "/libcudart.so."))
            return path;
    }
    return NULL;
}

static enum status check_one_cupti(struct diagnosis *diagnosis, const char *name,
                                   const char *runtime)
{
    struct trial trial = try_gpu_time(runtime);
    struct check *check = check_add(diagnosis, name, FOR(GPU_TIME), NULL);
    judge_trial(check, &trial);
    probe_free(&trial.probe);
    return check->status;
}

void check_cupti(struct diagnosis *diagnosis, const json_t *wheel_libraries, const char *obstacle)
{
    if (obstacle) {
        struct check *check =
            check_add(diagnosis, "cupti", FOR(GPU_TIME), text_format("not checked: %s", obstacle));
        check_keep(check, NULL, WORDS("path", "version"));
        check_fault(check, STATUS_UNKNOWN, "CUPTI was not checked", NULL);
        return;
    }
    bool works = check_one_cupti(diagnosis, "cupti", "") == STATUS_OK;
    const char *runtime = wheel_runtime(wheel_libraries);
    if (!runtime || works == (check_one_cupti(diagnosis, "python-cupti", runtime) == STATUS_OK))
        return;
    struct check *lacking = &diagnosis->checks.items[diagnosis->checks.count - (works ? 1 : 2)];
    if (lacking->status > STATUS_UNKNOWN && lacking->features == FOR(GPU_TIME)) {
        lacking->status = STATUS_WARNING;
        lacking->effect =
            works ? "not with Python's CUDA wheels" : "only with Python's CUDA wheels";
    }
}
