/* Tells workers from helpers, such as shell tools and compilers, by reading their files. */
#include "run/suspect.h"

#include "run/program.h"

#define SHELLS "sh bash dash ash zsh ksh busybox"
#define LAUNCHERS                                                                             \
    "env nice nohup timeout setsid taskset numactl stdbuf xargs time chrt ionice flock sudo " \
    "runuser setpriv unshare srun mpirun mpiexec orterun"
#define INTERPRETERS "python pypy julia java node R Rscript ruby lua luajit dotnet matlab octave"
/* These may mention CUDA or load plugins, but launch no kernel. */
#define TOOLS                                                                                    \
    "kprof nvidia-smi nvcc ptxas nvlink fatbinary nvdisasm cuobjdump cicc gcc g++ cc c++ cpp "   \
    "gfortran clang clang++ rustc ld ld.lld ld.gold as ar nm objdump ldconfig cmake make ninja " \
    "ccache git"
#define SHELL_PREFIXES "exec if then elif else while until do ! { eval"
#define PLAIN_MODULES                                                                \
    "os sys time json re math platform sysconfig site random csv pathlib io struct " \
    "hashlib gzip shutil glob argparse collections itertools datetime socket signal"

enum {
    DEPTH_MAX = 4,
    SCRIPT_BYTES_MAX = 64 << 10
};

struct search {
    const char *path; /* the value of PATH */
    int depth;
    bool in_launcher, in_shell; /* the last command runs what a later word names */
};

static bool suspect_file(const char *path, struct search search, bool is_shell_script);

/* Turns /usr/bin/x86_64-linux-gnu-gcc-12 into gcc, and python3.13t into python. */
static struct span plain_name(const char *path)
{
    const char *name = basename(path);
    const char *target = strstr(name, "-gnu-");
    name = target ? target + strlen("-gnu-") : name;
    struct span plain = {name, strcspn(name, "0123456789")};
    plain.length -= span_ends_with(plain, "-");
    return plain;
}

static bool is_in_system(const char *path)
{
    return string_starts_with(path, "/bin/") || string_starts_with(path, "/sbin/") ||
           string_starts_with(path, "/usr/bin/") || string_starts_with(path, "/usr/sbin/") ||
           string_starts_with(path, "/usr/lib");
}

static bool is_unusual_library(struct span library)
{
    struct span stem;
    return program_next_word(&library, ".-", &stem) &&
           !span_is_one_of(stem, "libc libm libdl librt libpthread libutil libgcc_s libstdc++ libz "
                                 "ld libasan libubsan");
}

/* Python code is harmless if it imports only plain modules, and runs no other code. */
static bool suspect_python(struct span code)
{
    static const char *const runners[] = {"exec", "eval", "__import__", "system", "spawn", "popen"};
    for (size_t i = 0; i < sizeof runners / sizeof *runners; i++)
        if (span_contains(code, runners[i]))
            return true;
    if (!code.length)
        return true;
    for (struct span line; program_next_word(&code, "\n;:", &line);) {
        struct span word;
        program_next_word(&line, " \t", &word);
        bool is_from = span_is(word, "from");
        if (!is_from && !span_is(word, "import"))
            continue;
        for (struct span module; program_next_word(&line, ",", &module);) {
            if (program_next_word(&module, " \t\r.", &word) && !span_is_one_of(word, PLAIN_MODULES))
                return true;
            if (is_from)
                break;
        }
    }
    return false;
}

static bool suspect_python_command(char *const *argv)
{
    for (; *argv && **argv == '-'; argv++) {
        if (span_is_one_of(span_of(*argv), "-V --version"))
            return false;
        if (strchr(*argv, 'm'))
            return true;
        if (span_ends_with(span_of(*argv), "c"))
            return !argv[1] || suspect_python(span_of(argv[1]));
    }
    struct span script = *argv ? program_map(*argv) : (struct span){0};
    bool is_suspect = span_starts_with(script, "PK") || suspect_python(script); /* PK: a zip file */
    program_unmap(script);
    return is_suspect;
}

/* Follows one simple command to the program that it runs. */
/* NOLINTNEXTLINE(misc-no-recursion): DEPTH_MAX limits it */
static bool suspect_words(struct span words, struct search *search)
{
    char path[PROGRAM_PATH_MAX] = "";
    for (struct span word; program_next_word(&words, " \t\"'", &word) && *word.start != '#';) {
        if (*word.start == '-' || span_contains(word, "=") || span_is_one_of(word, SHELL_PREFIXES))
            continue;
        /* A script that is given to a shell need not be executable. */
        bool is_found = program_find(word, search->path, path);
        if (!is_found && search->in_shell) {
            program_find(word, "", path);
            if (suspect_file(path, *search, true))
                return true;
        }
        /* An earlier command may create it, or change the folder or PATH. */
        if (!is_found && !search->in_shell &&
            (span_starts_with(word, "./") || span_is_one_of(word, "python python3 torchrun")))
            return true;
        if (!is_found && search->in_launcher)
            continue;
        search->in_shell = is_found && span_is_one_of(plain_name(path), SHELLS);
        search->in_launcher = is_found && span_is_one_of(plain_name(path), LAUNCHERS);
        if (!search->in_shell && !search->in_launcher)
            return is_found && suspect_file(path, *search, false);
    }
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool suspect_shell_text(struct span text, struct search *search)
{
    text.length = text.length < SCRIPT_BYTES_MAX ? text.length : SCRIPT_BYTES_MAX;
    for (struct span line; program_next_word(&text, "\n", &line);) {
        for (struct span command; program_next_word(&line, ";&|(`", &command);) {
            if (suspect_words(command, search))
                return true;
            if (span_starts_with(command, "#") || span_contains(command, " #"))
                break;
            if (line.length || text.length)
                search->in_shell = search->in_launcher = false;
        }
    }
    return false;
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool suspect_contents(const char *path, struct span file, struct search search,
                             bool is_shell_script)
{
    struct span interpreter = program_interpreter(file);
    if (!interpreter.start && !is_shell_script)
        return span_contains(file, "libcuda") ||
               (!is_in_system(path) &&
                (program_needs(file, is_unusual_library) || span_contains(file, "dlopen")));
    if (is_in_system(path) && !span_contains(file, "cuda") && !span_contains(file, "torch"))
        return false;
    if (span_contains(interpreter, "python"))
        return suspect_python(file);
    if (interpreter.start && suspect_words(interpreter, &search))
        return true;
    bool is_shell = is_shell_script || search.in_shell;
    search.in_shell = search.in_launcher = false;
    return is_shell && suspect_shell_text(file, &search);
}

/* NOLINTNEXTLINE(misc-no-recursion) */
static bool suspect_file(const char *path, struct search search, bool is_shell_script)
{
    if (span_is_one_of(plain_name(path), INTERPRETERS))
        return true;
    if (span_is_one_of(plain_name(path), TOOLS) || ++search.depth > DEPTH_MAX)
        return false;
    search.in_shell = search.in_launcher = false;
    struct span file = program_map(path);
    bool is_suspect = suspect_contents(path, file, search, is_shell_script);
    program_unmap(file);
    return is_suspect;
}

bool suspect_program(const char *path, char *const *argv, const char *search_path, bool is_launcher)
{
    static char *const none[] = {NULL};
    char *const *arguments = argv && *argv ? argv + 1 : none;
    struct span name = plain_name(path);
    struct search search = {search_path ?: "/usr/local/bin:/usr/bin:/bin",
                            .in_launcher = is_launcher || span_is_one_of(name, LAUNCHERS),
                            .in_shell = span_is_one_of(name, SHELLS)};
    if (span_is(name, "python"))
        return suspect_python_command(arguments);
    if (!search.in_shell && !search.in_launcher)
        return suspect_file(path, search, false);
    for (; *arguments && (search.in_shell || search.in_launcher); arguments++)
        if (suspect_shell_text(span_of(*arguments), &search))
            return true;
    return false;
}
