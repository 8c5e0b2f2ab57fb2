/* Hooks the functions that start a program: it may not tolerate the preload, or may have lost it.
 * glibc's functions call each other directly, so each needs its own hook. */
#include "libc.h"
#include "record/core/caller_state.h"
#include "record/core/process.h"
#include "run/child_environment.h"
#include "run/missing.h"
#include "run/suspect.h"

#include <alloca.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

DEFINE_NEXT(execv)
DEFINE_NEXT(execve)
DEFINE_NEXT(execvp)
DEFINE_NEXT(execvpe)
DEFINE_NEXT(fexecve)
DEFINE_NEXT(posix_spawn)
DEFINE_NEXT(posix_spawnp)
DEFINE_NEXT(system)
DEFINE_NEXT(popen)

/* Returns why the child will have no trace in our run, or 0. A child may leave it on purpose. */
static int reason_for_no_trace(enum program_kind kind, char *const *envp)
{
    long is_disabled;
    setting_parse(SETTING_DISABLE, child_variable(envp, "KPROF_DISABLE"), &is_disabled);
    if (is_disabled)
        return 0;
    if (kind == PROGRAM_FOREIGN || !child_has_preload(envp))
        return MISSING_NO_PRELOAD;
    return child_variable(envp, RUN_VARIABLE) || child_variable(envp, "KPROF_OUT") ? 0
                                                                                   : MISSING_NO_RUN;
}

__attribute__((noinline)) static enum program_kind inspect(const char *file, bool searches,
                                                           char *const *argv, char *const *envp)
{
    KEEP_CALLER_STATE();
    char path[PROGRAM_PATH_MAX];
    if (!file ||
        !program_find(span_of(file), searches ? child_variable(environ, "PATH") : "", path))
        return PROGRAM_USUAL;
    enum program_kind kind = program_kind_of(path);
    const struct run *run = process_shared_run();
    int reason = run ? reason_for_no_trace(kind, envp) : 0;
    const char *search = child_variable(envp, "PATH");
    if (reason && (suspect_program(path, argv, search, false) ||
                   (kind == PROGRAM_FOREIGN && suspect_program(path, argv, search, true))))
        missing_leave(run, reason, argv, !process_began_run());
    return kind;
}

/* The child's environment. A changed one is on the stack, since the caller may be a vfork child. */
#define ENVIRONMENT(file, searches, argv, envp)                         \
    __extension__({                                                     \
        enum program_kind kind_ = inspect(file, searches, argv, envp);  \
        void *room_ = alloca(kind_ ? child_environment_size(envp) : 1); \
        child_environment(kind_, envp, room_);                          \
    })

/* NOLINTBEGIN(readability-inconsistent-declaration-parameter-name): glibc's names are reserved */

EXPORTED int execve(const char *path, char *const argv[], char *const envp[])
{
    return next_execve()(path, argv, ENVIRONMENT(path, false, argv, envp));
}

EXPORTED int execvpe(const char *file, char *const argv[], char *const envp[])
{
    return next_execvpe()(file, argv, ENVIRONMENT(file, true, argv, envp));
}

EXPORTED int execv(const char *path, char *const argv[])
{
    char *const *envp = ENVIRONMENT(path, false, argv, environ);
    return envp == environ ? next_execv()(path, argv) : next_execve()(path, argv, envp);
}

EXPORTED int execvp(const char *file, char *const argv[])
{
    char *const *envp = ENVIRONMENT(file, true, argv, environ);
    return envp == environ ? next_execvp()(file, argv) : next_execvpe()(file, argv, envp);
}

EXPORTED int fexecve(int fd, char *const argv[], char *const envp[])
{
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", fd);
    return next_fexecve()(fd, argv, ENVIRONMENT(path, false, argv, envp));
}

#define SPAWN_HOOK(name, searches)                                                                 \
    EXPORTED int name(pid_t *pid, const char *file, const posix_spawn_file_actions_t *actions,     \
                      const posix_spawnattr_t *attributes, char *const argv[], char *const envp[]) \
    {                                                                                              \
        return next_##name()(pid, file, actions, attributes, argv,                                 \
                             ENVIRONMENT(file, searches, argv, envp));                             \
    }
SPAWN_HOOK(posix_spawn, false)
SPAWN_HOOK(posix_spawnp, true)

/* Collects the arguments into `argv`. With `has_envp`, the one after their NULL is `envp`. */
#define LIST_HOOK(name, has_envp, call)                                                    \
    EXPORTED int name(const char *file, const char *first, ...)                            \
    {                                                                                      \
        va_list list;                                                                      \
        va_start(list, first);                                                             \
        const char *volatile given = first; /* It may be NULL, whatever glibc declares. */ \
        size_t count = 0;                                                                  \
        for (const char *word = given; word; word = va_arg(list, char *))                  \
            count++;                                                                       \
        UNUSED char *const *envp = (has_envp) ? va_arg(list, char *const *) : NULL;        \
        va_end(list);                                                                      \
        char *argv[count + 1];                                                             \
        argv[0] = (char *)first;                                                           \
        va_start(list, first);                                                             \
        for (size_t i = 1; i <= count; i++)                                                \
            argv[i] = va_arg(list, char *);                                                \
        va_end(list);                                                                      \
        return call;                                                                       \
    }
LIST_HOOK(execl, false, execv(file, argv))
LIST_HOOK(execlp, false, execvp(file, argv))
LIST_HOOK(execle, true, execve(file, argv, envp))

static void inspect_shell(const char *command)
{
    inspect("/bin/sh", false, (char *[]){"sh", "-c", (char *)command, NULL}, environ);
}

EXPORTED int system(const char *command)
{
    inspect_shell(command);
    return next_system()(command);
}

EXPORTED FILE *popen(const char *command, const char *mode)
{
    inspect_shell(command);
    return next_popen()(command, mode);
}

/* NOLINTEND(readability-inconsistent-declaration-parameter-name) */
