/* Implements `kprof path`, and finds kprof's own files for the other subcommands. */
#include "base/text.h"
#include "commands/commands.h"
#include "run/run.h"

#include <argp.h>
#include <stdio.h>

enum {
    OPTION_NSYS_REPORTS = 0x200
};

const char *own_command(void)
{
    static char path[PATH_MAX];
    if (!*path && !realpath("/proc/self/exe", path))
        FAIL("cannot find the kprof command: /proc is not mounted");
    return path;
}

/* Finds a file in an installed tree, or else in a build folder. Both paths are relative to the
 * command, so that an installed tree can be moved. */
static char *own_path(const char *installed, const char *built)
{
    const char *command = own_command();
    int folder_length = (int)(basename(command) - command);
    char *found = NULL;
    for (size_t i = 0; !found && i < 2; i++) {
        char *candidate = text_format("%.*s%s", folder_length, command, i ? built : installed);
        found = realpath(candidate, NULL);
        free(candidate);
    }
    if (!found)
        FAIL("cannot find %.*s%s", folder_length, command, installed);
    return found;
}

char *preload_path(void)
{
    return own_path(KPROF_BIN_TO_LIB "/" PRELOAD_NAME, "../hooks/" PRELOAD_NAME);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    if (key != OPTION_NSYS_REPORTS)
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

int command_path(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"nsys-reports", OPTION_NSYS_REPORTS,
         .doc = "Print the folder for `nsys stats --report-dir` instead"},
        {0}};
    static const struct argp parser = {
        options, parse_option, .doc = "Prints the preload's absolute path, for LD_PRELOAD."};
    bool reports = false;
    argp_parse(&parser, argc, argv, 0, NULL, &reports);
    char *path = reports ? own_path(KPROF_BIN_TO_DATA "/kprof/nsys", "nsys") : preload_path();
    if (!reports && strpbrk(path, " :"))
        complain("LD_PRELOAD cannot hold a path with a space or a colon; install kprof elsewhere");
    puts(path);
    free(path);
    return 0;
}
