/* Reads a JSON file as editors and shells save it, and checks the values taken from it. */
#include "formats/json_file.h"

#include "base/complain.h"

#include <errno.h>
#include <iconv.h>

enum {
    UTF8_MARK = 0xef,
    UTF16_MARK = 0xfe, /* or the byte after it, in the other order */
    PIECE = 4096
};

static const size_t flags = JSON_REJECT_DUPLICATES;

/* PowerShell's `>` writes UTF-16. */
static json_t *load_utf16(FILE *file, const char *path, json_error_t *error)
{
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t)converter == -1)
        FAIL("%s: is UTF-16, which this system cannot convert; save it as UTF-8", path);
    char *bytes = NULL;
    size_t size = 0;
    FILE *whole = must(open_memstream(&bytes, &size));
    char piece[PIECE];
    for (size_t got; (got = fread(piece, 1, sizeof piece, file));)
        fwrite(piece, 1, got, whole);
    fclose(whole);

    size_t room = 2 * size;
    char *text = must(malloc(room));
    char *from = bytes;
    char *to = text;
    if (iconv(converter, &from, &size, &to, &room) == (size_t)-1)
        FAIL("%s: starts as UTF-16, but is cut off or damaged", path);
    json_t *root = json_loadb(text, (size_t)(to - text), flags, error);
    iconv_close(converter);
    free(bytes);
    free(text);
    return root;
}

json_t *json_file_load(const char *path)
{
    FILE *file = fopen(path, "re");
    int first = file ? fgetc(file) : EOF;
    if (first == EOF)
        FAIL("%s: %s", path, file && !ferror(file) ? "is empty" : strerror(errno));
    if (first != UTF8_MARK || fread((char[2]){0}, 1, 2, file) != 2)
        ungetc(first, file);
    json_error_t error;
    json_t *root =
        first >= UTF16_MARK ? load_utf16(file, path, &error) : json_loadf(file, flags, &error);
    fclose(file);
    if (!root)
        FAIL("%s: not a JSON report (`kprof report --format json`): line %d: %s", path, error.line,
             error.text);
    return root;
}

/* Returns NULL for an optional value that is absent or null. */
static json_t *member(const struct json_file *file, const json_t *object, const char *key,
                      enum need need)
{
    json_t *value = json_object_get(object, key);
    if (!value && (need == REQUIRED || file->needs_all))
        FAIL("%s: the key \"%s\" is missing; save the whole of `kprof report --format json`",
             file->path, key);
    return need == OPTIONAL && json_is_null(value) ? NULL : value;
}

json_t *json_file_value(const struct json_file *file, const json_t *object, const char *key,
                        json_type type, enum need need)
{
    static const char *const names[] = {[JSON_OBJECT] = "an object",
                                        [JSON_ARRAY] = "a list",
                                        [JSON_STRING] = "a string",
                                        [JSON_REAL] = "a number",
                                        [JSON_TRUE] = "true or false"};
    json_t *value = member(file, object, key, need);
    bool fits = type == JSON_TRUE   ? json_is_boolean(value)
                : type == JSON_REAL ? json_is_number(value)
                                    : value && json_typeof(value) == type;
    if (value && !fits)
        FAIL("%s: \"%s\" is not %s", file->path, key, names[type]);
    return value;
}

/* jq and others may write a whole number as 3.0 or 1e+17. */
uint64_t json_file_as_count(const struct json_file *file, const json_t *value, const char *key)
{
    if (json_is_integer(value) && json_integer_value(value) >= 0)
        return (uint64_t)json_integer_value(value);
    double number = json_is_real(value) ? json_real_value(value) : -1;
    if (number < 0 || number >= 0x1p63 || number != (double)(uint64_t)number)
        FAIL("%s: \"%s\" is not a whole number of 0 or more", file->path, key);
    return (uint64_t)number;
}

uint64_t json_file_count(const struct json_file *file, const json_t *object, const char *key,
                         enum need need)
{
    const json_t *value = member(file, object, key, need);
    return value ? json_file_as_count(file, value, key) : 0;
}

bool json_file_flag(const struct json_file *file, const json_t *object, const char *key,
                    enum need need)
{
    const json_t *value = json_file_value(file, object, key, JSON_TRUE, need);
    return json_is_true(value);
}

const char *json_file_text(const struct json_file *file, const json_t *object, const char *key,
                           enum need need)
{
    return json_string_value(json_file_value(file, object, key, JSON_STRING, need));
}
