/* Reads a JSON file as editors and shells save it, and checks the values taken from it.
 * Any fault ends the program with a message that names the file. */
#pragma once

#include "base/text.h"

#include <jansson.h>

struct json_file {
    const char *path;
    json_t *root;
    bool needs_all; /* even an optional key must be there, though it may be null */
};

enum need {
    OPTIONAL, /* absent or null gives 0, false or NULL */
    REQUIRED
};

json_t *json_file_load(const char *path);

json_t *json_file_value(const struct json_file *file, const json_t *object, const char *key,
                        json_type type, enum need need);
uint64_t json_file_count(const struct json_file *file, const json_t *object, const char *key,
                         enum need need);
/* Checks a value that is not in an object. `key` names it in the message. */
uint64_t json_file_as_count(const struct json_file *file, const json_t *value, const char *key);
bool json_file_flag(const struct json_file *file, const json_t *object, const char *key,
                    enum need need);
const char *json_file_text(const struct json_file *file, const json_t *object, const char *key,
                           enum need need);

/* Each value of the list under `key`. */
#define json_file_each(row, file, object, key, need)                                              \
    for (json_t *row##_array = json_file_value(file, object, key, JSON_ARRAY, need); row##_array; \
         row##_array = NULL)                                                                      \
        for (size_t row##_at = 0; row##_at < json_array_size(row##_array); row##_at++)            \
            for (const json_t *(row) = json_array_get(row##_array, row##_at); (row); (row) = NULL)
