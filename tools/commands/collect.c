/* kprof collect */
#include "census/inputs.h"
#include "commands/commands.h"
#include "run/settings.h"
#include "run/staging.h"

#include <argp.h>
#include <stdio.h>
#include <sys/stat.h>

/* False when a trace could not be moved. */
static bool collect(const char *run)
{
    path_list traces = {0};
    struct stat status;
    const char *refusal = inputs_add(&traces, run, NULL, NULL);
    if (refusal || stat(run, &status) != 0 || !S_ISDIR(status.st_mode))
        FAIL("%s: %s", run, refusal ? refusal : "name the run's folder, not a trace");
    char *folder = traces.items[0];
    *strrchr(folder, '/') = '\0';

    struct collected collected = staging_collect(folder);
    char *name = text_printable(folder);
    printf("%s: %u moved in, %u still running, %u on other nodes\n", name, collected.moved,
           collected.running, collected.elsewhere);
    free(name);
    if (collected.failed)
        complain("%s: cannot move %u in: %s", folder, collected.failed, strerror(collected.error));
    inputs_free(&traces);
    return !collected.failed;
}

int command_collect(int argc, char **argv)
{
    static const struct argp parser = {
        .args_doc = "[RUN...]",
        .doc = "Moves into a run on a network file system the traces that killed processes left on "
               "this node. By default, those of the newest run in ./" RUN_PARENT_FOLDER "."};
    int first = argc;
    argp_parse(&parser, argc, argv, 0, &first, NULL);
    bool done = first < argc || collect(setting_text(SETTING_OUT) ?: RUN_PARENT_FOLDER);
    for (; first < argc; first++)
        done &= collect(argv[first]);
    return done ? 0 : EXIT_BAD_CALL;
}
