#include "commands.h"

int command_diff(int argc, char **argv)
{
    (void)argc;
    complain("%s is not written yet", argv[0]);
    return EXIT_BAD_CALL;
}
