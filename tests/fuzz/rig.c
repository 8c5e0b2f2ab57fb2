/* Runs the kprof command inside a fuzz target, and catches its calls of exit. */
#include "rig.h"

#include <sanitizer/common_interface_defs.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

/* The linker's --wrap and libFuzzer choose these names. */
/* NOLINTBEGIN */
int __real_main(int argc, char **argv);
_Noreturn void __real_exit(int status);
int LLVMFuzzerRunDriver(int *argc, char ***argv, int (*target)(const uint8_t *, size_t));
/* NOLINTEND */

static jmp_buf *command_end;
static int command_status;

static int run_one(const uint8_t *data, size_t size)
{
    fuzz_one(data, size);
    return 0;
}

int __wrap_main(int argc, char **argv) /* NOLINT */
{
    return LLVMFuzzerRunDriver(&argc, &argv, run_one);
}

_Noreturn void __wrap_exit(int status) /* NOLINT */
{
    command_status = status;
    if (command_end)
        longjmp(*command_end, 1);
    __real_exit(status);
}

void rig_fail(const char *condition, const char *file, int line)
{
    /* Standard error is closed, but the sanitizer keeps a copy. */
    char text[512];
    snprintf(text, sizeof text, "%s:%d: required: %s", file, line, condition);
    __sanitizer_report_error_summary(text);
    abort();
}

const char *rig_file(int slot, const void *data, size_t size)
{
    static struct {
        int fd;
        char path[32];
    } files[2];
    if (!*files[slot].path) {
        files[slot].fd = memfd_create("input", 0);
        snprintf(files[slot].path, sizeof files->path, "/proc/self/fd/%d", files[slot].fd);
    }
    REQUIRE(ftruncate(files[slot].fd, (off_t)size) == 0);
    REQUIRE(pwrite(files[slot].fd, data, size, 0) == (ssize_t)size);
    return files[slot].path;
}

int rig_kprof(const char *words, ...)
{
    static char line[1024];
    va_list arguments;
    va_start(arguments, words);
    vsnprintf(line, sizeof line, words, arguments);
    va_end(arguments);

    static char *argv[32] = {"kprof"};
    static int argc;
    argc = 1;
    for (char *word = strtok(line, " "); word; word = strtok(NULL, " "))
        argv[argc++] = word;
    argv[argc] = NULL;

    static jmp_buf end;
    command_end = &end;
    if (!setjmp(end))
        command_status = __real_main(argc, argv);
    command_end = NULL;
    return command_status;
}
