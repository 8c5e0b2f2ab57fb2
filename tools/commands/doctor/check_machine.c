/* Checks the machine: the preload, glibc, the settings, the trace folder, libunwind and nsys. */
#include "base/number.h"
#include "base/span.h"
#include "checks.h"
#include "formats/json.h"
#include "run/settings.h"

#include <gnu/libc-version.h>
#include <sys/resource.h>
#include <unistd.h>

/* Returns the first line of `text` that contains `part`, and ends `text` there; or NULL. */
static const char *line_with(char *text, const char *part)
{
    char *start = strstr(text, part);
    if (!start)
        return NULL;
    while (start > text && start[-1] != '\n')
        start--;
    return strsep(&start, "\r\n");
}

const char *check_preload(struct diagnosis *diagnosis)
{
    struct check *check = check_add(diagnosis, "preload", FOR_RECORDING);
    const struct probe *probe = probe_run(STRINGS(own_command(), "path"));
    const char *own = line_with(probe->output, PRELOAD_NAME "\n");
    if (probe->failure || !own) {
        check_note(check, "%s", own ?: "no " PRELOAD_NAME);
        check_copy_facts(check, NULL, STRINGS("path"));
        check_problem(check, STATUS_MISSING, "no preload",
                      "Install kprof again, and keep its bin and lib folders together.");
        return NULL;
    }

    probe = PROBE_SELF("run", "--disable", "--", own_command(), INSPECT("preload"));
    const char *path = probe->failure ? NULL : text_at(probe->answer, "path");
    check_note(check, "%s", path ?: own);
    check_copy_facts(check, probe->answer, STRINGS("path"));
    if (!path) {
        if (probe->failure)
            check_note(check, "a program under it %s", probe->failure);
        else
            check_note(check, "%s", line_with(probe->output, "ld.so") ?: "not loaded");
        check_problem(
            check, STATUS_FAILED, "the preload does not load",
            "Build or install kprof for this machine, in a folder that allows execution.");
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
    const struct probe *probe = PROBE_SELF(INSPECT("library", name));
    bool hooks_dlsym = is_true_at(probe->answer, "hooks_dlsym");
    bool loads = !probe->failure && text_at(probe->answer, "path");
    check_note(check, "%s%s", name, !loads ? " does not load" : hooks_dlsym ? " hooks dlsym" : "");
    json_array_append_new(json_object_get(check->facts, "libraries"), json_of_bytes(name));
    if (loads && is_before_ours && is_hooked_library(name)) {
        check_note(check, "it comes before " PRELOAD_NAME " in LD_PRELOAD");
        check_problem(check, STATUS_WARNING, "linked calls to an earlier CUDA library are not seen",
                      "Put " PRELOAD_NAME " first in LD_PRELOAD.");
    } else if (hooks_dlsym && is_before_ours) {
        check_problem(check, STATUS_WARNING, "an earlier dlsym hook may hide calls",
                      "Put " PRELOAD_NAME " first in LD_PRELOAD.");
    } else if (!loads) {
        check_problem(check, STATUS_WARNING, NULL,
                      "Remove the libraries that do not load from LD_PRELOAD.");
    }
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
    bool saw_ours = false;
    for (char *name = strtok_r(list, ": \t", &rest); name; name = strtok_r(NULL, ": \t", &rest)) {
        saw_ours |= strcmp(basename(name), PRELOAD_NAME) == 0;
        if (!string_starts_with(basename(name), "libkprof"))
            check_other_preload(check, name, !saw_ours && strstr(rest, PRELOAD_NAME));
    }
    if (!check->found)
        check->found = text_format("none");
    free(list);
}

static void check_setting(struct check *check, const char *assignment)
{
    static const char advice[] = "Correct or unset it. `kprof run --help` lists the settings.";
    struct span name = {assignment, strcspn(assignment, "=")};
    enum setting_id id = 0;
    while (id < SETTING_COUNT && !span_is(name, setting_table[id].variable))
        id++;
    if (id == SETTING_COUNT) {
        check_note(check, "%.*s is not a setting", (int)name.length, name.start);
        check_problem(check, STATUS_WARNING, NULL, advice);
    } else if (!setting_parse(id, setting_text(id), NULL)) {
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
        if (string_starts_with(*entry, "KPROF_") && !string_starts_with(*entry, RUN_VARIABLE "="))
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
        check_note(check, "%s free", BYTES_TEXT(room));
        if (room < cap)
            check_problem(
                check, STATUS_WARNING, "a large trace would lose detail",
                "There is less room than one trace may take (KPROF_MAX_MB). Make room, or "
                "choose another folder with -o DIR or KPROF_OUT.");
    }
    struct rlimit limit;
    if (getrlimit(RLIMIT_FSIZE, &limit) == 0 && limit.rlim_cur < cap) {
        check_note(check, "files are limited to %s", BYTES_TEXT(limit.rlim_cur));
        check_problem(check, STATUS_WARNING, "a large trace would lose detail",
                      "Raise `ulimit -f` to what one trace may take (KPROF_MAX_MB).");
    }
}

void check_folder(struct diagnosis *diagnosis)
{
    const char *folder = setting_text(SETTING_OUT) ?: RUN_PARENT_FOLDER;
    const struct probe *probe = PROBE_SELF(INSPECT("folder", "--", folder));
    struct check *check = check_add(diagnosis, "folder", FOR_RECORDING);
    check_note(check, "%s", folder);
    json_object_set_new(check->facts, "path", json_of_bytes(folder));
    check_copy_facts(check, probe->answer, STRINGS("free_bytes", "remote"));
    const char *error = probe->failure ?: text_at(probe->answer, "error");
    if (error) {
        text_append(&check->found, ": ", "%s", error);
        check_problem(check, STATUS_FAILED, "traces cannot be written",
                      "Choose another folder with -o DIR or KPROF_OUT.");
    } else {
        text_append(&check->found, " ", "is writable");
        check_free_space(check, probe->answer);
    }
    if (is_true_at(probe->answer, "remote")) {
        check_note(check, "on a network file system");
        check_problem(
            check, STATUS_WARNING, NULL,
            "A live trace stays on its node, and is moved into the run when its process ends. "
            "For `kprof top`, choose a local folder with -o DIR or KPROF_OUT.");
    } else if (!error && !is_true_at(probe->answer, "has_locks")) {
        check_note(check, "no locks");
        check_problem(
            check, STATUS_WARNING, NULL,
            "Reports cannot tell a running process from a killed one there. A local folder "
            "has no such limit.");
    }
}

void check_unwinder(struct diagnosis *diagnosis)
{
    const struct probe *probe = PROBE_SELF(INSPECT("library", "libunwind.so.8"));
    const char *path = text_at(probe->answer, "path");
    const char *error = probe->failure ?: text_at(probe->answer, "error");
    struct check *check = check_add(diagnosis, "libunwind", FOR(NATIVE_STACKS));
    check_note(check, "%s", error ?: path);
    check_copy_facts(check, probe->answer, STRINGS("path"));
    if (error)
        check_problem(check, STATUS_WARNING, "glibc's much slower unwinder is used",
                      "Install libunwind (on Debian and Ubuntu, libunwind8).");
}

void check_nsys(struct diagnosis *diagnosis)
{
    const struct probe *probe = probe_run(STRINGS("nsys", "--version"));
    const char *line = probe->failure ? NULL : line_with(probe->output, "version ");
    struct check *check = check_add(diagnosis, "nsys", FOR(NSYS));
    check->found = line ? text_format("%s", line) : NULL;
    json_object_set_new(check->facts, "version",
                        json_of_bytes(line ? strrchr(line, ' ') + 1 : NULL));
    if (probe->is_missing) {
        check_note(check, "not in PATH");
        check_problem(check, STATUS_MISSING, "no nsys",
                      "Install Nsight Systems, or add the CUDA toolkit's bin folder to PATH.");
    } else if (!line) {
        check_note(check, "`nsys --version` %s", probe->failure ?: "gave no version");
        check_problem(check, STATUS_FAILED, "nsys does not run", "Install Nsight Systems again.");
    } else if (!setting_value(SETTING_NVTX)) {
        check_note(check, "KPROF_NVTX is off");
        check_problem(check, STATUS_FAILED, "KPROF_NVTX is off", "Unset KPROF_NVTX.");
    }
}
