/* Implements `kprof doctor`, which says which features of kprof will work on this machine. */
#include "checks.h"
#include "commands/commands.h"
#include "run/settings.h"

enum {
    OPTION_FORMAT = 0x200,
    OPTION_PYTHON,
    OPTION_TIMEOUT,
    OPTION_INSPECT,
    DEFAULT_TIMEOUT_SECONDS = 30
};

struct request {
    enum format format;
    const char *python, *topic, *subject;
};

static double parse_seconds(const char *text)
{
    char *end;
    double seconds = strtod(text, &end);
    if ((*end && strcmp(end, "s") != 0) || !(seconds > 0 && seconds <= 3600))
        FAIL("--timeout %s: expected seconds, up to 3600", text);
    return seconds;
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    static const enum format formats[] = {FORMAT_TEXT, FORMAT_JSON, FORMAT_MARKDOWN};
    struct request *request = state->input;
    switch (key) {
    case OPTION_FORMAT:
        request->format = formats[choice_of("--format", "table|json|markdown", argument)];
        return 0;
    case 'o':
        if (!setting_parse(SETTING_OUT, argument, NULL))
            FAIL("--out %s: expected %s", argument, setting_expectation(SETTING_OUT));
        setenv(setting_table[SETTING_OUT].variable, argument, 1);
        return 0;
    case OPTION_PYTHON:
        request->python = argument;
        return 0;
    case OPTION_TIMEOUT:
        probe_set_time_limit(parse_seconds(argument));
        return 0;
    case OPTION_INSPECT:
        request->topic = argument;
        return 0;
    case ARGP_KEY_ARG:
        request->subject = argument;
        return request->topic ? 0 : ARGP_ERR_UNKNOWN;
    default:
        return ARGP_ERR_UNKNOWN;
    }
}

int command_doctor(int argc, char **argv)
{
    static const struct argp_option options[] = {
        {"format", OPTION_FORMAT, "FORMAT", .doc = "One of table (default), json, markdown"},
        {"out", 'o', "DIR", .doc = "Check DIR as the folder for traces"},
        {"python", OPTION_PYTHON, "PROGRAM", .doc = "Check this interpreter (default: python3)"},
        {"timeout", OPTION_TIMEOUT, "SECONDS", .doc = "Time limit of each check (default: 30)"},
        {"inspect", OPTION_INSPECT, "TOPIC", .flags = OPTION_HIDDEN},
        {0}};
    static const struct argp parser = {
        options, parse_option,
        .doc = "Says what this machine has, and which of kprof's features will work on it."};
    struct request request = {.subject = ""};
    probe_set_time_limit(DEFAULT_TIMEOUT_SECONDS);
    argp_parse(&parser, argc, argv, 0, NULL, &request);
    if (request.topic)
        inspect(request.topic, request.subject);

    struct diagnosis diagnosis = {0};
    const char *preload = check_preload(&diagnosis);
    check_glibc(&diagnosis);
    check_other_preloads(&diagnosis);
    check_settings(&diagnosis);
    check_folder(&diagnosis);
    const json_t *wheel_libraries = check_python(&diagnosis, request.python);
    bool has_gpu = check_driver(&diagnosis);
    check_cupti(&diagnosis, wheel_libraries,
                !preload   ? "no preload"
                : !has_gpu ? "it starts only with a GPU"
                           : NULL);
    check_wrappers(&diagnosis, preload, wheel_libraries);
    check_unwinder(&diagnosis);
    check_nsys(&diagnosis);
    diagnosis_print(&diagnosis, request.format);
    probes_free();
    return 0;
}
