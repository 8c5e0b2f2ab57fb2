/* Implements `kprof collect`, which moves staged traces from this node into their run. */
#include "census/load/inputs.h"
#include "commands/commands.h"
#include "run/settings.h"
#include "run/staging.h"

#include <argp.h>
#include <stdio.h>
#include <sys/stat.h>

/* Returns false if a trace could not be moved. */
static bool collect(const char *run)
{
    path_list traces = {0};
    struct stat status;
    const char *error = inputs_add(&traces, run, NULL, NULL);
    if (error || stat(run, &status) != 0 || !S_ISDIR(status.st_mode))
        FAIL("%s: %s", run, error ? error : "name the run's folder, not a trace");
    char *folder = traces.items[0];
    *strrchr(folder, '/') = '\0';

    struct collected collected = staging_collect(folder);
    char *name = text_printable(folder);
    printf("%s: %u moved in, %u still running, %u on other nodes\n", name, collected.moved,
           collected.running, collected.elsewhere);
    free(name);
    if (collected.failed)
        complain("%s: cannot move %u of the traces into the run: %s", folder, collected.failed,
                 strerror(collected.error));
    inputs_free(&traces);
    return !collected.failed;
}

int command_collect(int argc, char **argv)
{
    static const struct argp parser = {
        .args_doc = "[RUN...]",
        .doc =
            "Moves the traces that killed processes left on this node into their RUN, which is "
            "on a network file system. The default is the newest run in ./" RUN_PARENT_FOLDER "."};
    int first = argc;
    argp_parse(&parser, argc, argv, 0, &first, NULL);
    bool done = first < argc || collect(setting_text(SETTING_OUT) ?: RUN_PARENT_FOLDER);
    for (; first < argc; first++)
        done &= collect(argv[first]);
    return done ? 0 : EXIT_BAD_CALL;
}
