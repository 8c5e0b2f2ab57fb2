/* Implements `kprof name`, which turns kernel symbols into labels or demangled names. */
#include "base/text.h"
#include "commands/commands.h"
#include "names/demangle.h"
#include "names/label.h"

#include <argp.h>
#include <errno.h>
#include <stdio.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\n"

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    if (key != 'f')
        return ARGP_ERR_UNKNOWN;
    *(bool *)state->input = true;
    return 0;
}

static void print_name(const char *symbol, bool full)
{
    char *name = must(full ? names_demangle(symbol) : names_label(symbol));
    char *printable = text_printable(name);
    puts(printable);
    free(printable);
    free(name);
}

static void print_names_of_input(bool full)
{
    char *line = NULL;
    size_t room = 0;
    for (ssize_t length; (length = getline(&line, &room, stdin)) >= 0;) {
        if (strlen(line) != (size_t)length)
            FAIL("standard input holds NUL bytes; if it is UTF-16, save it as UTF-8");
        while (length > 0 && strchr(BLANKS, line[length - 1]))
            line[--length] = '\0';
        const char *symbol = line + (strncmp(line, BYTE_ORDER_MARK, 3) == 0 ? 3 : 0);
        if (strchr(symbol, '\r'))
            FAIL("standard input has lines that end in CR alone; save it with LF or CRLF");
        print_name(symbol + strspn(symbol, BLANKS), full);
    }
    if (ferror(stdin))
        FAIL("cannot read standard input: %s", strerror(errno));
    free(line);
}

int command_name(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {.name = "full", .key = 'f', .doc = "Print the whole demangled name"}, {0}};
    static const struct argp parser = {
        options, parse_option, "[SYMBOL...]",
        .doc = "Prints the label of each SYMBOL, or of each line of standard input."};
    bool full = false;
    int first = argc;
    argp_parse(&parser, argc, argv, 0, &first, &full);

    if (first == argc)
        print_names_of_input(full);
    for (int i = first; i < argc; i++)
        print_name(argv[i], full);
    return 0;
}
