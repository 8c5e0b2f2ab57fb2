/* Fuzzes the label code, with each line of the input as a symbol and as a file name. */
#include "base/text.h"
#include "names/author.h"
#include "names/demangle.h"
#include "names/distinguish.h"
#include "names/dsl.h"
#include "names/identity.h"
#include "names/label.h"
#include "names/origin.h"
#include "names/python.h"
#include "rig.h"

enum {
    MOST_LINES = 6
};

static char *try_symbol(const char *symbol, const char *file)
{
    free(must(names_demangle(symbol)));
    free(must(names_identity(symbol)));
    free(must(names_label_within(symbol, NAMES_LABEL_MAX / 4)));
    free(text_printable(symbol));
    names_source_file(symbol);
    names_origin(symbol, NULL);
    names_origin(symbol, file);
    names_is_generic(symbol);
    names_library(symbol);
    names_python_code(file, symbol);
    names_generator(symbol);
    names_python_author(file, symbol);
    names_object_author(symbol);
    names_caller_kind(symbol);
    dsl_numba_package(symbol);
    struct span scope = names_namespace(symbol);
    REQUIRE(!scope.length || (scope.start >= symbol && span_end(scope) <= strchr(symbol, '\0')));

    char *label = must(names_label(symbol));
    REQUIRE(strlen(label) <= NAMES_LABEL_MAX || strlen(label) <= strlen(symbol));
    return label;
}

void fuzz_one(const uint8_t *data, size_t size)
{
    char *text = must(strndup((const char *)data, size));
    char *symbols[MOST_LINES];
    char *labels[MOST_LINES];
    size_t count = 0;
    struct index seen = {0};
    /* Each in a block of its own, so that a read past its end is seen. */
    for (char *rest = text, *line; count < MOST_LINES && (line = strsep(&rest, "\n"));)
        if (set_add(&seen, line, strlen(line)))
            symbols[count++] = must(strdup(line));
    for (size_t i = 0; i < count; i++)
        labels[i] = try_symbol(symbols[i], symbols[count - 1]);

    REQUIRE(names_distinguish(labels, (const char *const *)symbols, count));
    index_free(&seen);
    for (size_t i = 0; i < count; i++) {
        REQUIRE(set_add(&seen, labels[i], strlen(labels[i])));
        free(labels[i]);
        free(symbols[i]);
    }
    index_free(&seen);
    free(text);
}
