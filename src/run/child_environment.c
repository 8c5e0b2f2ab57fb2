/* Takes the preload away from a musl program, and turns off ASan's check of the library order. */
#include "run/child_environment.h"

#include "run/run.h"

#define ASAN_ASSIGNMENT "ASAN_OPTIONS=verify_asan_link_order=0"

static bool assigns(const char *entry, const char *name)
{
    return string_starts_with(entry, name) && entry[strlen(name)] == '=';
}

const char *child_variable(char *const *variables, const char *name)
{
    for (; variables && *variables; variables++)
        if (assigns(*variables, name))
            return *variables + strlen(name) + 1;
    return NULL;
}

static bool file_starts_with(struct span path, const char *start)
{
    const char *slash = memrchr(path.start, '/', path.length);
    return span_starts_with(slash ? span_between(slash + 1, span_end(path)) : path, start);
}

bool child_has_preload(char *const *variables)
{
    const char *list = child_variable(variables, "LD_PRELOAD");
    for (struct span entry; list && span_next_word(&list, ": ", &entry);)
        if (file_starts_with(entry, PRELOAD_NAME))
            return true;
    return false;
}

static size_t table_size(char *const *variables)
{
    size_t count = 0;
    while (variables && variables[count])
        count++;
    return (count + 2) * sizeof(char *);
}

size_t child_environment_size(char *const *variables)
{
    return table_size(variables) + sizeof ASAN_ASSIGNMENT ":" +
           strlen(child_variable(variables, "LD_PRELOAD") ?: "") +
           strlen(child_variable(variables, "ASAN_OPTIONS") ?: "");
}

/* Returns false if no other preload is left. */
static bool write_other_preloads(char *text, const char *list)
{
    char *first = stpcpy(text, "LD_PRELOAD=");
    char *end = first;
    for (struct span entry; span_next_word(&list, ": ", &entry);)
        if (!file_starts_with(entry, "libkprof"))
            end = mempcpy(stpcpy(end, end > first ? ":" : ""), entry.start, entry.length);
    *end = '\0';
    return end > first;
}

char *const *child_environment(enum program_kind kind, char *const *variables, void *room)
{
    const char *name = kind == PROGRAM_ASAN ? "ASAN_OPTIONS" : "LD_PRELOAD";
    const char *old = child_variable(variables, name) ?: "";
    if (kind == PROGRAM_USUAL || !child_has_preload(variables) ||
        strstr(old, "verify_asan_link_order"))
        return variables;
    char **end = room;
    for (char *const *entry = variables; *entry; entry++)
        if (!assigns(*entry, name))
            *end++ = *entry;
    char *text = (char *)room + table_size(variables);
    if (kind == PROGRAM_ASAN)
        stpcpy(stpcpy(text, *old ? ASAN_ASSIGNMENT ":" : ASAN_ASSIGNMENT), old);
    if (kind == PROGRAM_ASAN || write_other_preloads(text, old))
        *end++ = text;
    *end = NULL;
    return room;
}
