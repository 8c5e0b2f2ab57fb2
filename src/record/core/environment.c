/* Sets the variables that the profiled program and its children see. */
#include "record/core/environment.h"

#include "base/span.h"
#include "linker/lookup.h"
#include "run/settings.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* We cannot use setenv: bash defines its own, which does not work before its main. */
void environment_put(const char *name, const char *value)
{
    size_t name_length = strlen(name);
    size_t count = 0;
    while (environ && environ[count])
        count++;

    size_t table_size = (count + 2) * sizeof(char *);
    size_t text_size = value ? name_length + strlen(value) + sizeof "=" : 0;
    /* Blocks are never freed. This list keeps a leak checker from reporting them. */
    static void **volatile blocks;
    void **block = malloc(sizeof *block + table_size + text_size);
    if (!block)
        return;
    *block = blocks;
    blocks = block;

    char **table = (char **)(block + 1);
    size_t kept = 0;
    for (size_t i = 0; i < count; i++)
        if (strncmp(environ[i], name, name_length) != 0 || environ[i][name_length] != '=')
            table[kept++] = environ[i];
    if (value) {
        table[kept] = (char *)table + table_size;
        stpcpy(stpcpy(stpcpy(table[kept++], name), "="), value);
    }
    table[kept] = NULL;
    environ = table;
}

static bool program_is_one_of(int argc, char **argv, const char *names)
{
    const char *name = argc > 0 ? basename(argv[0]) : "";
    name += *name == '-'; /* The name of a login shell starts with a dash. */
    return word_position(names, name, strlen(name)) >= 0;
}

static bool is_interactive_shell(int argc, char **argv)
{
    if (!program_is_one_of(argc, argv, "ash|bash|csh|dash|fish|ksh|mksh|nu|sh|tcsh|zsh"))
        return false;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];
        if (strcmp(word, "--rcfile") == 0 || strcmp(word, "--init-file") == 0)
            i++;
        else if (word[0] != '-')
            return false;
        else if (word[1] != '-' && strchr(word, 'i'))
            return true;
    }
    return isatty(STDIN_FILENO);
}

void environment_share_run(struct run *run, int argc, char **argv)
{
    bool prints_line = run->printer_pid == getpid() || run->printer_pid == RUN_CHILD_PRINTS;
    /* These programs close stderr before exit, so their child prints the closing line instead. */
    if (prints_line)
        run->printer_pid =
            program_is_one_of(argc, argv, "timeout|xargs|find|flock") ? RUN_CHILD_PRINTS : getpid();

    /* Each command typed into a shell is a run of its own, unless `kprof run` started the shell. */
    if (run->printer_pid && is_interactive_shell(argc, argv)) {
        environment_put(RUN_VARIABLE, NULL);
    } else if (prints_line || !secure_getenv(RUN_VARIABLE)) {
        char description[RUN_TEXT_MAX];
        run_describe(run, description);
        environment_put(RUN_VARIABLE, description);
    }
}

void environment_become_nvtx_tool(void)
{
    const char *self = linker_own_path();
    if (self && !variable_text(NVTX_TOOL_VARIABLE))
        environment_put(NVTX_TOOL_VARIABLE, self);
}

void environment_add_python_hooks(void)
{
    const char *self = linker_own_path();
    const char *searched = variable_text("PYTHONPATH");
    char *list;
    if (!self || asprintf(&list, "%.*skprof/python%s%s", (int)(basename(self) - self), self,
                          searched ? ":" : "", searched ?: "") < 0)
        return;
    struct span ours = {list, strcspn(list, ":")};
    if (!searched || !span_equal(ours, (struct span){searched, strcspn(searched, ":")}))
        environment_put("PYTHONPATH", list);
    free(list);
}
