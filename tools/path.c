/* kprof path */
#include "census/text.h"
#include "commands.h"

#include <argp.h>
#include <stdio.h>

char *preload_path(void)
{
    /* Relative to the command, so that an installed tree can be moved: there, or in a build. */
    static const char *const folders[] = {KPROF_BIN_TO_LIB, "../hooks"};
    char *self = realpath("/proc/self/exe", NULL);
    if (!self)
        FAIL("cannot find libkprof.so: /proc is not mounted");
    *strrchr(self, '/') = '\0';

    char *found = NULL;
    for (size_t i = 0; !found && i < sizeof folders / sizeof *folders; i++) {
        char *candidate = text_format("%s/%s/libkprof.so", self, folders[i]);
        found = realpath(candidate, NULL);
        free(candidate);
    }
    if (!found)
        FAIL("cannot find libkprof.so in %s/%s", self, folders[0]);
    free(self);
    return found;
}

int command_path(int argc, char **argv)
{
    static const struct argp parser = {.doc =
                                           "Prints the preload's absolute path, for LD_PRELOAD."};
    argp_parse(&parser, argc, argv, 0, NULL, NULL);
    char *path = preload_path();
    puts(path);
    free(path);
    return 0;
}
