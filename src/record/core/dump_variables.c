/* Sets the variables that make the driver write a GPU core dump, for --core. */
#include "record/core/dump_variables.h"

#include "base/span.h"
#include "record/core/environment.h"
#include "run/folder.h"
#include "run/job.h"
#include "run/settings.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/random.h>
#include <sys/statvfs.h>

/* It has a bit for each variable that we set, so that a child can tell them from the user's. */
#define OURS_VARIABLE "_KPROF_CORE_VARIABLES"
#define NAME_START "kprof-"
#define NAME_END ".nvcudmp"

enum {
    MOST_DUMPS = 64,
    DUMP_BYTES = 256 << 20,    /* twice the size of a dump of PyTorch */
    LONGEST_FOLDER = 1023 - 64 /* the driver's limit for the path, less the file's name */
};

enum {
    ENABLE,
    FLAGS,
    LIGHT,
    NAME,
    VARIABLE_COUNT
};

static const struct {
    const char *name, *value;
} variables[VARIABLE_COUNT] = {
    [ENABLE] = {DUMP_ENABLE_VARIABLE, "1"},
    /* Never add skip_abort: the driver then hides the fault, and the program gets wrong results. */
    [FLAGS] = {"CUDA_COREDUMP_GENERATION_FLAGS",
               "skip_nonrelocated_elf_images,skip_global_memory,skip_shared_memory,"
               "skip_local_memory,skip_constbank_memory"},
    /* Early CUDA 12 drivers know only this one, and would otherwise dump all of GPU memory. */
    [LIGHT] = {"CUDA_ENABLE_LIGHTWEIGHT_COREDUMP", "1"},
    [NAME] = {DUMP_FILE_VARIABLE, NULL},
};

static struct dump_plan plan;

const struct dump_plan *dump_plan(void)
{
    return &plan;
}

/* A value that the parent's program has changed since is the user's. */
static void remove_inherited(void)
{
    const char *text = variable_text(OURS_VARIABLE);
    if (!text)
        return;
    unsigned long ours = strtoul(text, NULL, 16);
    for (int i = 0; i < VARIABLE_COUNT; i++) {
        const char *value = ours >> i & 1 ? variable_text(variables[i].name) : NULL;
        if (value && (i == NAME ? strstr(value, "/" NAME_START "%p-") != NULL
                                : strcmp(value, variables[i].value) == 0))
            environment_put(variables[i].name, NULL);
    }
    environment_put(OURS_VARIABLE, NULL);
}

static bool would_skip_abort(void)
{
    const char *flags = variable_text(variables[FLAGS].name);
    const char *aborts = variable_text("CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION");
    return (flags && strstr(flags, "skip_abort")) || (aborts && strcmp(aborts, "1") != 0);
}

static bool is_last_allowed(const char *name, const void *count)
{
    return string_starts_with(name, NAME_START) && span_ends_with(span_of(name), NAME_END) &&
           ++*(int *)count == MOST_DUMPS;
}

/* The folder may not exist yet, and then its nearest parent counts. */
static bool has_room_for(uint64_t bytes)
{
    static char path[PATH_MAX]; /* The calling thread's stack may be small. */
    snprintf(path, sizeof path, "%s", plan.folder);
    struct statvfs disk;
    for (char *slash; statvfs(*path ? path : "/", &disk) != 0; *slash = '\0')
        if (!(slash = strrchr(path, '/')))
            return true;
    /* Some FUSE file systems report no size. */
    return !disk.f_blocks || (uint64_t)disk.f_bavail * disk.f_frsize >= bytes;
}

const char *dump_limit_reached(void)
{
    /* All ranks may fault at once, so each leaves room for those below it, and for the traces. */
    int rank = job_rank().rank;
    int count = 0;
    if (rank >= MOST_DUMPS)
        return "only ranks 0 to 63 write one, unless you set " DUMP_FILE_VARIABLE;
    if (!has_room_for((uint64_t)(rank > 0 ? rank + 2 : 2) * DUMP_BYTES))
        return "the disk of the run's folder is nearly full";
    if (folder_find(plan.folder, is_last_allowed, &count))
        return "the run's folder already holds 64 dumps";
    return NULL;
}

/* The random part tells equal pids apart, and the driver's %p tells forked children apart. */
static const char *choose_file(void)
{
    uint64_t random[2];
    if (!*plan.folder || getrandom(random, sizeof random, GRND_NONBLOCK) != sizeof random)
        return "kprof could not choose a name for it";
    const char *limit = dump_limit_reached();
    if (limit)
        return limit;
    /* The driver has no way to escape a %. */
    if (strchr(plan.folder, '%') || strlen(plan.folder) > LONGEST_FOLDER)
        snprintf(plan.link, sizeof plan.link, "/tmp/kprof-core-%016" PRIx64, random[1]);
    if (asprintf(&plan.file, "%s/" NAME_START "%%p-%016" PRIx64 NAME_END,
                 *plan.link ? plan.link : plan.folder, random[0]) >= 0)
        return NULL;
    plan.file = NULL;
    return "the process ran out of memory";
}

void dump_variables_set(const struct run *run, bool is_wanted)
{
    remove_inherited();
    /* For a user who has turned dumps on or off, the driver's defaults are settings too. */
    if (!is_wanted || variable_text(DUMP_ENABLE_VARIABLE))
        return;
    plan.folder = run->folder;
    if (would_skip_abort())
        plan.refusal = "with skip_abort or CUDA_ENABLE_CPU_COREDUMP_ON_EXCEPTION=0, a dump would "
                       "hide the fault from the program";
    else if (!variable_text(DUMP_FILE_VARIABLE))
        plan.refusal = choose_file();
    if (plan.refusal)
        return;

    unsigned ours = 1 << ENABLE | (plan.file ? 1 << NAME : 0);
    if (!variable_text(variables[FLAGS].name) && !variable_text(variables[LIGHT].name))
        ours |= 1 << FLAGS | 1 << LIGHT;
    environment_put(OURS_VARIABLE, (char[]){"0123456789abcdef"[ours], '\0'});
    /* ENABLE comes last, so that it is the one to be missing if memory runs out. */
    for (int i = VARIABLE_COUNT; i-- > 0;)
        if (ours >> i & 1)
            environment_put(variables[i].name, i == NAME ? plan.file : variables[i].value);
}
