/* Starts the kprof command, and runs the subcommand that the user named. */
#include "base/index.h"
#include "base/text.h"
#include "commands/commands.h"

#include <argp.h>
#include <errno.h>
#include <locale.h>

#include <stdio.h>

static const struct {
    const char *name, *summary;
    int (*run)(int argc, char **argv);
} commands[] = {
#define X(name, summary) {#name, summary, command_##name},
    COMMANDS(X)
#undef X
};

enum {
    COMMAND_COUNT = sizeof commands / sizeof *commands
};

static void print_usage(FILE *out)
{
    fputs("Usage: kprof COMMAND [OPTION...]\n"
          "Counts the kernel launches, compiles and loads of CUDA programs.\n\n",
          out);
    for (size_t i = 0; i < COMMAND_COUNT; i++)
        fprintf(out, "  %-8s %s\n", commands[i].name, commands[i].summary);
    fputs("\n`kprof COMMAND --help` gives a command's options.\n", out);
}

static int dispatch(int argc, char **argv)
{
    const char *word = argv[0];
    if (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0 || strcmp(word, "help") == 0) {
        print_usage(stdout);
        return 0;
    }
    if (strcmp(word, "--version") == 0) {
        puts("kprof " KPROF_VERSION);
        return 0;
    }
    for (size_t i = 0; i < COMMAND_COUNT; i++) {
        if (strcmp(word, commands[i].name) == 0) {
            static char title[32]; /* for argp's messages */
            snprintf(title, sizeof title, "kprof %s", word);
            argv[0] = title;
            return commands[i].run(argc, argv);
        }
    }
    complain("unknown command '%s'; `kprof --help` lists them", word);
    return EXIT_BAD_CALL;
}

int main(int argc, char **argv)
{
    index_never_split();
    setlocale(LC_CTYPE, "");
    argp_err_exit_status = EXIT_BAD_CALL;
    if (argc < 2) {
        print_usage(stderr);
        return EXIT_BAD_CALL;
    }
    int status = dispatch(argc - 1, argv + 1);
    if (fflush(stdout) != 0 || ferror(stdout)) {
        complain("cannot write to standard output: %s", strerror(errno));
        return EXIT_BAD_CALL;
    }
    return status;
}
