/* Checks the machine: the preload, glibc, the settings, the trace folder, libunwind and nsys. */
#include "base/number.h"
#include "checks.h"
#include "formats/json.h"
#include "run/settings.h"

#include <gnu/libc-version.h>
#include <sys/resource.h>
#include <unistd.h>

/* Returns a malloc'd copy of the first line of `text` that contains `part`, or NULL. */
static char *line_with(const char *text, const char *part)
{
    const char *start = strstr(text, part);
    if (!start)
        return NULL;
    while (start > text && start[-1] != '\n')
        start--;
    return must(strndup(start, strcspn(start, "\r\n")));
}

char *check_preload(struct diagnosis *diagnosis)
{
    struct check *check = check_add(diagnosis, "preload", FOR_RECORDING);
    struct probe path_probe = probe_self(false, STRINGS("path"));
    char *own = line_with(path_probe.output, PRELOAD_NAME "\n");
    if (path_probe.failure || !own) {
        check->found = own ? own : text_format("no " PRELOAD_NAME);
        check_copy_facts(check, NULL, STRINGS("path"));
        check_problem(check, STATUS_MISSING, "no preload",
                      "Install kprof again, and keep its bin and lib folders together.");
        probe_free(&path_probe);
        return NULL;
    }

    struct probe probe =
        probe_self(true, STRINGS("run", "--disable", "--", own_command(), INSPECT("preload")));
    const char *path = probe.failure ? NULL : text_at(probe.answer, "path");
    check_note(check, "%s", path ? path : own);
    check_copy_facts(check, probe.answer, STRINGS("path"));
    if (!path) {
        char *linker_error = line_with(probe.output, "ld.so");
        if (probe.failure)
            check_note(check, "a program under it %s", probe.failure);
        else
            check_note(check, "%s", linker_error ? linker_error : "not loaded");
        check_problem(
            check, STATUS_FAILED, "the preload does not load",
            "Build or install kprof for this machine, in a folder that allows execution.");
        free(linker_error);
        free(own);
        own = NULL;
    } else if (strcmp(path, own) != 0) {
        check_note(check, "this command's own is %s", own);
        check_problem(check, STATUS_WARNING, "another copy of kprof records",
                      "Take the other " PRELOAD_NAME
                      " out of LD_PRELOAD, or use the kprof command that came with it.");
    } else if (strchr(own, ' ')) {
        check_problem(check, STATUS_WARNING,
                      "a child that replaces LD_LIBRARY_PATH loses the preload",
                      "Install kprof under a path with no space.");
    } else {
        text_append(&check->found, " ", "loads");
    }
    probe_free(&probe);
    probe_free(&path_probe);
    return own;
}

/* Only reports the version. If glibc is too old, the preload does not load, and that check
 * fails. */
void check_glibc(struct diagnosis *diagnosis)
{
    const char *version = gnu_get_libc_version();
    struct check *check = check_add(diagnosis, "glibc", 0);
    check_note(check, "%s", version);
    json_object_set_new(check->facts, "version", json_string(version));
}

static void check_other_preload(struct check *check, const char *name, bool is_before_ours)
{
    struct probe probe = probe_self(true, STRINGS(INSPECT("library", name)));
    bool hooks_dlsym = is_true_at(probe.answer, "hooks_dlsym");
    bool loads = !probe.failure && text_at(probe.answer, "path");
    check_note(check, "%s%s", name, !loads ? " does not load" : hooks_dlsym ? " hooks dlsym" : "");
    json_array_append_new(json_object_get(check->facts, "libraries"),
                          json_take_text(text_valid(name)));
    if (hooks_dlsym && is_before_ours) {
        check_problem(check, STATUS_WARNING, "an earlier dlsym hook may hide calls",
                      "Put " PRELOAD_NAME " first in LD_PRELOAD.");
    } else if (!loads) {
        check_problem(check, STATUS_WARNING, NULL,
                      "Remove the libraries that do not load from LD_PRELOAD.");
    }
    probe_free(&probe);
}

void check_other_preloads(struct diagnosis *diagnosis)
{
    struct check *check = check_add(diagnosis, "other-preloads", FOR_RECORDING);
    json_object_set_new(check->facts, "libraries", json_array());
    char *list = must(strdup(variable_text("LD_PRELOAD") ?: ""));

    /* The dynamic linker loads the libraries in this file after those in the variable. */
    FILE *file = fopen("/etc/ld.so.preload", "re");
    char line[PATH_MAX];
    while (file && fgets(line, sizeof line, file))
        text_join(&list, " ", must(strndup(line, strcspn(line, "#\n"))));
    if (file)
        fclose(file);

    char *rest;
    for (char *name = strtok_r(list, ": \t", &rest); name; name = strtok_r(NULL, ": \t", &rest))
        if (strncmp(basename(name), "libkprof", strlen("libkprof")) != 0)
            check_other_preload(check, name, strstr(rest, PRELOAD_NAME));
    if (!check->found)
        check->found = text_format("none");
    free(list);
}

static void check_setting(struct check *check, const char *assignment)
{
    static const char advice[] = "Correct or unset it. `kprof run --help` lists the settings.";
    size_t length = strcspn(assignment, "=");
    enum setting_id id = 0;
    while (id < SETTING_COUNT && (strncmp(setting_table[id].variable, assignment, length) != 0 ||
                                  setting_table[id].variable[length]))
        id++;
    long value;
    if (id == SETTING_COUNT) {
        check_note(check, "%.*s is not a setting", (int)length, assignment);
        check_problem(check, STATUS_WARNING, NULL, advice);
    } else if (!setting_parse(id, setting_text(id), &value)) {
        check_note(check, "%.80s: expected %s", assignment, setting_expectation(id));
        check_problem(check, STATUS_WARNING, "`kprof run` rejects a bad setting", advice);
    } else {
        check_note(check, "%s", assignment);
    }
}

void check_settings(struct diagnosis *diagnosis)
{
    struct check *check = check_add(diagnosis, "settings", FOR_RECORDING);
    for (char **entry = environ; *entry; entry++)
        if (strncmp(*entry, "KPROF_", strlen("KPROF_")) == 0 &&
            strncmp(*entry, RUN_VARIABLE "=", strlen(RUN_VARIABLE "=")) != 0)
            check_setting(check, *entry);
    if (!check->found)
        check->found = text_format("the defaults");
    if (setting_value(SETTING_DISABLE))
        check_problem(check, STATUS_FAILED, "KPROF_DISABLE is set", "Unset KPROF_DISABLE.");
}

static void check_free_space(struct check *check, const json_t *answer)
{
    uint64_t cap = (uint64_t)setting_value(SETTING_MAX_MB) << 20;
    if (json_object_get(answer, "free_bytes")) {
        uint64_t room = number_at(answer, "free_bytes");
        text_append(&check->found, "; ", "%s", BYTES_TEXT(room));
        text_append(&check->found, " ", "free");
        if (room < cap)
            check_problem(
                check, STATUS_WARNING, "a large trace would lose detail",
                "There is less room than one trace may take (KPROF_MAX_MB). Make room, or "
                "choose another folder with -o DIR or KPROF_OUT.");
    }
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < cap) {
        check_note(check, "files are limited to");
        text_append(&check->found, " ", "%s", BYTES_TEXT(limit.rlim_cur));
        check_problem(check, STATUS_WARNING, "a large trace would lose detail",
                      "Raise `ulimit -f` to what one trace may take (KPROF_MAX_MB).");
    }
}

void check_folder(struct diagnosis *diagnosis)
{
    const char *folder = setting_text(SETTING_OUT) ?: RUN_PARENT_FOLDER;
    struct probe probe = probe_self(true, STRINGS(INSPECT("folder", "--", folder)));
    struct check *check = check_add(diagnosis, "folder", FOR_RECORDING);
    check_note(check, "%s", folder);
    json_object_set_new(check->facts, "path", json_take_text(text_valid(folder)));
    check_copy_facts(check, probe.answer, STRINGS("free_bytes", "remote"));
    const char *error = probe.failure ? probe.failure : text_at(probe.answer, "error");
    if (error) {
        text_append(&check->found, ": ", "%s", error);
        check_problem(check, STATUS_FAILED, "traces cannot be written",
                      "Choose another folder with -o DIR or KPROF_OUT.");
    } else {
        text_append(&check->found, " ", "is writable");
        check_free_space(check, probe.answer);
    }
    if (is_true_at(probe.answer, "remote")) {
        check_note(check, "on a network file system");
        check_problem(
            check, STATUS_WARNING, NULL,
            "A live trace stays on its node, and is moved into the run when its process ends. "
            "For `kprof top`, choose a local folder with -o DIR or KPROF_OUT.");
    } else if (!error && !is_true_at(probe.answer, "has_locks")) {
        check_note(check, "no locks");
        check_problem(
            check, STATUS_WARNING, NULL,
            "Reports cannot tell a running process from a killed one there. A local folder "
            "has no such limit.");
    }
    probe_free(&probe);
}

void check_unwinder(struct diagnosis *diagnosis)
{
    struct probe probe = probe_self(true, STRINGS(INSPECT("library", "libunwind.so.8")));
    const char *path = text_at(probe.answer, "path");
    const char *error = probe.failure ? probe.failure : text_at(probe.answer, "error");
    struct check *check = check_add(diagnosis, "libunwind", FOR(NATIVE_STACKS));
    check_note(check, "%s", error ? error : path);
    check_copy_facts(check, probe.answer, STRINGS("path"));
    if (error)
        check_problem(check, STATUS_WARNING, "glibc's much slower unwinder is used",
                      "Install libunwind (on Debian and Ubuntu, libunwind8).");
    probe_free(&probe);
}

void check_nsys(struct diagnosis *diagnosis)
{
    struct probe probe = probe_run(STRINGS("nsys", "--version"));
    char *line = probe.failure ? NULL : line_with(probe.output, "version ");
    struct check *check = check_add(diagnosis, "nsys", FOR(NSYS));
    check->found = line;
    json_object_set_new(check->facts, "version",
                        line ? json_take_text(text_valid(strrchr(line, ' ') + 1)) : json_null());
    if (probe.is_missing) {
        check_note(check, "not in PATH");
        check_problem(check, STATUS_MISSING, "no nsys",
                      "Install Nsight Systems, or add the CUDA toolkit's bin folder to PATH.");
    } else if (!line) {
        check_note(check, "`nsys --version` %s", probe.failure ? probe.failure : "gave no version");
        check_problem(check, STATUS_FAILED, "nsys does not run", "Install Nsight Systems again.");
    } else if (!setting_value(SETTING_NVTX)) {
        check_note(check, "KPROF_NVTX is off");
        check_problem(check, STATUS_FAILED, "KPROF_NVTX is off", "Unset KPROF_NVTX.");
    }
    probe_free(&probe);
}
