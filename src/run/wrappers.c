/* Finds the wrapper libraries beside the preload, and interprets KPROF_CALLS. */
#include "run/wrappers.h"

#include "base/span.h"

#include <dirent.h>
#include <fnmatch.h>
#include <stdio.h>
#include <strings.h>

#define FOLDER "kprof"
#define SEPARATORS ", "

static int is_wrapper(const struct dirent *entry)
{
    return fnmatch(WRAPPER_FILE_START "?*.so", entry->d_name, 0) == 0 &&
           strlen(entry->d_name) < sizeof WRAPPER_FILE_START ".so" + WRAPPER_NAME_SIZE - 1;
}

/* The generator writes NAME.txt, whose first line is the soname. */
static void read_soname(struct wrapper *wrapper, const char *folder)
{
    char *path;
    if (asprintf(&path, "%s/%s.txt", folder, wrapper->name) < 0)
        return;
    FILE *manifest = fopen(path, "re");
    free(path);
    if (!manifest)
        return;
    if (fgets(wrapper->soname, sizeof wrapper->soname, manifest))
        wrapper->soname[strcspn(wrapper->soname, "\n")] = '\0';
    fclose(manifest);
}

static void add_wrapper(wrapper_list *wrappers, const char *folder, const char *file)
{
    struct wrapper *wrapper = vector_push(wrappers);
    if (!wrapper)
        return;
    const char *name = file + strlen(WRAPPER_FILE_START);
    memcpy(wrapper->name, name, strlen(name) - strlen(".so"));
    snprintf(wrapper->path, sizeof wrapper->path, "%s/%s", folder, file);
    read_soname(wrapper, folder);
}

wrapper_list wrappers_list(const char *preload_path)
{
    wrapper_list wrappers = {0};
    char *preload = realpath(preload_path, NULL);
    char *folder;
    if (preload &&
        asprintf(&folder, "%.*s" FOLDER, (int)(basename(preload) - preload), preload) >= 0) {
        struct dirent **entries = NULL;
        int count = scandir(folder, &entries, is_wrapper, versionsort);
        for (int i = 0; i < count; i++) {
            add_wrapper(&wrappers, folder, entries[i]->d_name);
            free(entries[i]);
        }
        free(entries);
        free(folder);
    }
    free(preload);
    return wrappers;
}

static bool word_is(struct span word, const char *text)
{
    return strlen(text) == word.length && strncasecmp(word.start, text, word.length) == 0;
}

static bool word_selects(struct span word, const char *name)
{
    /* "cublas" also selects cuBLASLt, since frameworks use either one for a matrix product. */
    static const char *const aliases[][2] = {
        {"cublas", "cublaslt"}, {"cudart", "runtime"}, {"cuda", "driver"}};
    for (size_t i = 0; i < sizeof aliases / sizeof *aliases; i++)
        if (word_is(word, aliases[i][0]) && strcmp(name, aliases[i][1]) == 0)
            return true;
    return word_is(word, name) || word_is(word, "all");
}

bool wrappers_asked_for(const char *asked, const char *name)
{
    for (struct span word; span_next_word(&asked, SEPARATORS, &word);)
        if (word_selects(word, name))
            return true;
    return false;
}

char *wrappers_error(const char *asked, const wrapper_list *wrappers)
{
    struct span word;
    for (bool known = true; known && span_next_word(&asked, SEPARATORS, &word);) {
        known = false;
        vector_each(wrapper, wrappers)
            known |= word_selects(word, wrapper->name);
    }
    char *message = NULL;
    size_t size = 0;
    FILE *text = word.length ? open_memstream(&message, &size) : NULL;
    if (!text)
        return NULL;
    fprintf(text, "no wrappers for '%.*s' were built (each needs its library's headers); there %s",
            (int)(word.length < NAME_MAX ? word.length : NAME_MAX), word.start,
            wrappers->count ? "are all" : "are none");
    vector_each(wrapper, wrappers)
        fprintf(text, ", %s", wrapper->name);
    fclose(text);
    return message;
}

enum wrappers_fit wrappers_fit(const char *wrapped, const char *found)
{
    const char *wanted = strstr(wrapped, ".so");
    size_t stem = wanted ? (size_t)(wanted - wrapped) : 0;
    /* Wheels add a hash to the name: libcudart-9335f6a2.so.12, libcudart.41118559.so.12. */
    if (!stem || strncmp(found, wrapped, stem) != 0 || !found[stem] || !strchr(".-", found[stem]))
        return WRAPPERS_OTHER_LIBRARY;
    const char *version = found + stem;
    size_t hash = strspn(version + 1, "0123456789abcdef");
    version += hash ? 1 + hash : 0;
    if (!string_starts_with(version, ".so"))
        return WRAPPERS_OTHER_LIBRARY;
    size_t length = strlen(wanted);
    return strncmp(version, wanted, length) == 0 && (!version[length] || version[length] == '.')
               ? WRAPPERS_FIT
               : WRAPPERS_OTHER_MAJOR;
}
