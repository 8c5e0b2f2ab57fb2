/* Writes each NVRTC source to a file that is named after its kernel, for `kprof jit --dump`. */
#include "commands/jit/dump.h"

#include "base/complain.h"
#include "census/tables/kernel_tables.h"
#include "formats/json.h"
#include "names/label.h"
#include "run/folder.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <regex.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    STEM_MAX = 160,
    HASH_DIGITS = 16
};

struct dump {
    const char *path;
    int folder;
    struct index requests, next_suffix;
    size_t written, without_source, unseen;
};

/* Keeps only letters, digits and underscores, which are safe in any shell and file system. */
static char *stem_of(const char *name, size_t length)
{
    char *stem = must(calloc(STEM_MAX + 1, 1));
    size_t size = 0;
    bool gap = false;
    for (size_t i = 0; i < length && size + 1 < STEM_MAX; i++) {
        bool kept = isascii(name[i]) && (isalnum(name[i]) || name[i] == '_');
        if (kept && gap && size)
            stem[size++] = '_';
        if (kept)
            stem[size++] = name[i];
        gap = !kept;
    }
    return stem;
}

static bool holds_hash(const char *name)
{
    for (; *name; name++)
        if (strspn(name, "0123456789abcdefABCDEF") >= HASH_DIGITS)
            return true;
    return false;
}

/* A failed compile has no kernels, though its source may name one. */
static char *stem_from_source(const char *source)
{
    regex_t kernel;
    regmatch_t match[3];
    if (regcomp(&kernel,
                "__global__[^;{(]*(__launch_bounds__[^)]*\\)[^;{(]*)?[^[:alnum:]_]([[:alpha:]_][[:"
                "alnum:]_]*)[[:space:]]*\\(",
                REG_EXTENDED) != 0)
        return NULL;
    bool found = regexec(&kernel, source, 3, match, 0) == 0;
    regfree(&kernel);
    return found ? stem_of(source + match[2].rm_so, match[2].rm_eo - match[2].rm_so) : NULL;
}

static char *stem_for(const struct build *build, const char *source)
{
    const struct kernel *busiest = NULL;
    vector_each(kernel, &build->event.kernels)
        if (!busiest || (*kernel)->launches > busiest->launches)
            busiest = *kernel;
    /* The label in a report would depend on what else is in the run. */
    char *label = busiest ? must(names_label(busiest->symbol)) : NULL;
    char *stem = label ? stem_of(label, strlen(label)) : stem_from_source(source);
    free(label);

    const char *program = build->program ? basename(build->program) : "";
    if (!stem && !holds_hash(program))
        stem = stem_of(program, strcspn(program, "."));
    if (stem && *stem)
        return stem;
    free(stem);
    return text_format("program");
}

static bool holds_text(int folder, const char *name, const char *text)
{
    int fd = openat(folder, name, O_RDONLY | O_NOFOLLOW | O_NONBLOCK);
    size_t size = strlen(text);
    char *content = must(malloc(size + 1));
    bool same =
        fd >= 0 && read(fd, content, size + 1) == (ssize_t)size && memcmp(content, text, size) == 0;
    free(content);
    if (fd >= 0)
        close(fd);
    return same;
}

static bool is_free_for(int folder, const char *name, const char *text)
{
    struct stat status;
    return fstatat(folder, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
           holds_text(folder, name, text);
}

/* Never replaces a file, nor follows a link. Returns 0 or an errno. */
static int write_new(int folder, const char *name, const char *text)
{
    int fd = openat(folder, name, O_WRONLY | O_CREAT | O_EXCL, 0666);
    if (fd < 0) {
        int error = errno;
        return error == EEXIST && holds_text(folder, name, text) ? 0 : error;
    }
    FILE *file = must(fdopen(fd, "w"));
    bool failed = fputs(text, file) < 0;
    int error = fclose(file) != 0 || failed ? errno : 0;
    if (error)
        unlinkat(folder, name, 0);
    return error;
}

static int write_below(int folder, char *path, const char *text)
{
    char *slash = strchr(path, '/');
    if (!slash)
        return write_new(folder, path, text);
    *slash = '\0';
    mkdirat(folder, path, 0777);
    int inner = openat(folder, path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW);
    *slash = '/';
    if (inner < 0)
        return errno;
    int error = write_below(inner, slash + 1, text);
    close(inner);
    return error;
}

/* Whether an include name can be a path below a folder, so that -I finds it there. */
static bool is_plain_path(const char *name)
{
    if (strlen(name) > 1024)
        return false;
    for (;; name++) {
        size_t length = strcspn(name, "/");
        if (length == 0 || length > NAME_MAX || (length <= 2 && strspn(name, ".") == length))
            return false;
        name += length;
        if (!*name)
            return true;
    }
}

static char *header_path(const char *stem, const char *name, size_t position, struct index *taken)
{
    /* A name is either a file or a folder, and the first use of it wins. */
    bool usable = is_plain_path(name) && !index_find(taken, digest_of_text(name));
    for (const char *slash = name; usable && (slash = strchr(slash, '/')); slash++)
        usable = SLOT(taken, digest_of(name, slash - name, 0))->number == 0;
    if (usable) {
        SLOT(taken, digest_of_text(name))->number = 1;
        return text_format("%s.headers/%s", stem, name);
    }
    char *flat = stem_of(name, strlen(name));
    char *path = text_format("%s.headers/~%zu-%s", stem, position, flat);
    free(flat);
    return path;
}

/* The recipe has all that is needed to compile the source again. */
static json_t *recipe_of(const struct build *build, const char *stem)
{
    json_t *recipe = must(
        json_pack("{ss? so s[] s[] s[] so}", "program", build->program, "kernels",
                  json_of_rows(&symbol_table, POINTERS(build->event.kernels), &(struct view){0}),
                  "options", "name_expressions", "headers", "digest",
                  json_take_text(text_format("%016llx", (unsigned long long)build->request.high))));
    struct index taken = {0};
    json_t *headers = json_object_get(recipe, "headers");
    vector_each(part, &build->parts) {
        if (part->role == TRACE_PART_OPTION || part->role == TRACE_PART_EXPRESSION) {
            const char *list = part->role == TRACE_PART_OPTION ? "options" : "name_expressions";
            json_array_append_new(json_object_get(recipe, list), json_pack("s?", part->text));
        } else if (part->role == TRACE_PART_HEADER && part->name && part->text) {
            char *path = header_path(stem, part->name, json_array_size(headers), &taken);
            json_array_append_new(
                headers, json_pack("{ss so}", "name", part->name, "file", json_take_text(path)));
        }
    }
    index_free(&taken);
    return recipe;
}

static bool write_file(const struct dump *dump, const char *name, const char *text)
{
    char *path = must(strdup(name));
    int error = write_below(dump->folder, path, text);
    free(path);
    if (error)
        complain("cannot write %s/%s: %s", dump->path, name, strerror(error));
    return !error;
}

static bool write_headers(const struct dump *dump, const struct build *build, const json_t *recipe)
{
    size_t position = 0;
    vector_each(part, &build->parts) {
        if (part->role != TRACE_PART_HEADER || !part->name || !part->text)
            continue;
        const json_t *header = json_array_get(json_object_get(recipe, "headers"), position++);
        if (!write_file(dump, json_string_value(json_object_get(header, "file")), part->text))
            return false;
    }
    return true;
}

/* Files of an earlier dump of the same compile are kept as they are. */
static enum {
    NAME_TAKEN,
    WRITTEN,
    WRITE_FAILED
} write_as(const struct dump *dump, const struct build *build, const char *source, const char *stem)
{
    json_t *recipe = recipe_of(build, stem);
    char *bare = must(json_dumps(recipe, JSON_INDENT(2)));
    char *recipe_text = text_format("%s\n", bare);
    char *source_name = text_format("%s.cu", stem);
    char *recipe_name = text_format("%s.json", stem);
    bool is_free = is_free_for(dump->folder, source_name, source) &&
                   is_free_for(dump->folder, recipe_name, recipe_text);
    bool written = is_free && write_file(dump, source_name, source) &&
                   write_file(dump, recipe_name, recipe_text) && write_headers(dump, build, recipe);
    free(recipe_name);
    free(source_name);
    free(recipe_text);
    free(bare);
    json_decref(recipe);
    return !is_free ? NAME_TAKEN : written ? WRITTEN : WRITE_FAILED;
}

static bool dump_build(struct dump *dump, const struct build *build, const char *source)
{
    char *stem = stem_for(build, source);
    uint64_t *number = &SLOT(&dump->next_suffix, digest_of_text(stem))->number;
    int outcome = NAME_TAKEN;
    while (outcome == NAME_TAKEN) {
        char *numbered = ++*number == 1 ? text_format("%s", stem)
                                        : text_format("%s.%llu", stem, (unsigned long long)*number);
        outcome = write_as(dump, build, source, numbered);
        free(numbered);
    }
    free(stem);
    dump->written++;
    return outcome == WRITTEN;
}

/* Returns NULL too if a full trace dropped one of its headers, since it would not compile. */
static const char *source_of(const struct build *build)
{
    const char *source = NULL;
    vector_each(part, &build->parts) {
        if (part->role == TRACE_PART_HEADER && !part->text)
            return NULL;
        if (part->role == TRACE_PART_SOURCE)
            source = part->text;
    }
    return source;
}

static bool is_wanted(const struct census *census, const struct build *build)
{
    return build->compiler == TRACE_NVRTC && event_is_shown(census, &build->event, build->program);
}

bool dump_sources(const struct census *census, const char *folder)
{
    struct dump dump = {.path = folder, .folder = -1};
    bool ok = true;
    vector_each(each, &census->builds) {
        const struct build *build = *each;
        const char *source = source_of(build);
        if (!ok || !is_wanted(census, build))
            continue;
        dump.unseen += !digest_is_known(build->source);
        dump.without_source += !source && digest_is_known(build->source);
        if (!source || !set_add(&dump.requests, &build->request, sizeof build->request))
            continue;
        if (dump.folder < 0) {
            errno = folder_make(folder);
            dump.folder = errno ? -1 : open(folder, O_RDONLY | O_DIRECTORY);
        }
        if (dump.folder < 0)
            complain("cannot write in %s: %s", folder, strerror(errno));
        ok = dump.folder >= 0 && dump_build(&dump, build, source);
    }
    if (dump.folder >= 0)
        close(dump.folder);
    index_free(&dump.requests);
    index_free(&dump.next_suffix);

    if (ok && dump.without_source)
        complain("%zu %s no source in the trace: record with --sources (KPROF_SOURCES=1), and a "
                 "larger --max-mb if the cap was reached",
                 dump.without_source, plural(dump.without_source, "compile has", "compiles have"));
    if (ok && dump.unseen)
        complain("%zu %s to NVRTC through an internal API (cuDNN does this), and cannot be written",
                 dump.unseen, plural(dump.unseen, "source came", "sources came"));
    if (!ok || (dump.without_source && !dump.written))
        return false;
    complain("wrote %zu %s to %s", dump.written, plural(dump.written, "source", "sources"), folder);
    return true;
}
