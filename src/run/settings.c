/* Reads and validates the KPROF_ environment variables. */
#include "run/settings.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define TEXT_OF(number) #number
#define NUMBER_TEXT(macro) TEXT_OF(macro)

const struct setting setting_table[SETTING_COUNT] = {
#define X(id, flag, short_flag, type, ...) \
    {"KPROF_" #id, flag, short_flag, SETTING_TYPE_##type, __VA_ARGS__},
    SETTINGS(X)
#undef X
};

const char *variable_text(const char *name)
{
    const char *text = secure_getenv(name);
    return text && *text ? text : NULL;
}

const char *setting_text(enum setting_id id)
{
    return variable_text(setting_table[id].variable);
}

long word_position(const char *words, const char *word, size_t length)
{
    for (long position = 0; *words; position++) {
        size_t size = strcspn(words, "|");
        if (size == length && strncasecmp(words, word, length) == 0)
            return position;
        words += size + (words[size] == '|');
    }
    return -1;
}

static long parse_set(const char *words, const char *text)
{
    for (long set = 0;; text++) {
        text += strspn(text, " ");
        size_t length = strcspn(text, ", ");
        long position = word_position(words, text, length);
        if (position < 0)
            return -1;
        set |= 1L << position;
        text += length + strspn(text + length, " ");
        if (*text != ',')
            return *text ? -1 : set;
    }
}

/* Returns the value, or -1 if the text is invalid. */
static long parse(const struct setting *setting, const char *text)
{
    switch (setting->type) {
    case SETTING_TYPE_SWITCH:
        return word_position("0|1|false|true|no|yes|off|on", text, strlen(text)) % 2;
    case SETTING_TYPE_PATH:
        return *text && strlen(text) < PATH_MAX / 2 ? 0 : -1;
    case SETTING_TYPE_CHOICE:
        return word_position(setting->argument, text, strlen(text));
    case SETTING_TYPE_SET:
        return parse_set(setting->argument, text);
    case SETTING_TYPE_NAMES:
        return text[strspn(text, ", ")] ? 1 : -1;
    case SETTING_TYPE_MEGABYTES: {
        char *end;
        long megabytes = strtol(text, &end, 10);
        return !*end && megabytes >= 1 && megabytes <= TRACE_MAX_MB ? megabytes : -1;
    }
    }
    return -1;
}

bool setting_parse(enum setting_id id, const char *text, long *value)
{
    long parsed = text ? parse(&setting_table[id], text) : -1;
    if (value)
        *value = parsed < 0 ? setting_table[id].default_value : parsed;
    return !text || parsed >= 0;
}

long setting_value(enum setting_id id)
{
    long value;
    setting_parse(id, setting_text(id), &value);
    return value;
}

const char *setting_expectation(enum setting_id id)
{
    switch (setting_table[id].type) {
    case SETTING_TYPE_SWITCH:
        return "0 or 1";
    case SETTING_TYPE_PATH:
        return "a folder's path, of at most 2047 bytes";
    case SETTING_TYPE_NAMES:
        return "names of libraries, such as cublas,cusparse, or all";
    case SETTING_TYPE_MEGABYTES:
        return "a whole number from 1 to " NUMBER_TEXT(TRACE_MAX_MB);
    default:
        return setting_table[id].argument;
    }
}
