/* Provides spans, which point into another string, and a string that grows. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <string.h>

struct span {
    const char *start;
    size_t length;
};

/* A growing string; initialise it to zero. A failed allocation sets `failed`, so that callers need
 * to check only the result of text_finish. */
struct text {
    char *bytes;
    size_t length;
    size_t capacity;
    bool failed;
};

void text_add(struct text *text, struct span span);

/* Adds at most `limit` characters: the two ends of a longer span, with ".." between them. */
void text_add_elided(struct text *text, struct span span, size_t limit);

/* Returns the malloc'd string, or NULL if memory ran out, and leaves `text` empty. */
char *text_finish(struct text *text);

static inline struct span span_of(const char *string)
{
    return (struct span){string, strlen(string)};
}

static inline void text_add_string(struct text *text, const char *string)
{
    text_add(text, span_of(string));
}

static inline struct span text_span(const struct text *text)
{
    return (struct span){text->bytes, text->length};
}

static inline struct span span_between(const char *start, const char *end)
{
    return (struct span){start, (size_t)(end - start)};
}

static inline const char *span_end(struct span span)
{
    return span.start + span.length;
}

static inline bool span_equal(struct span a, struct span b)
{
    return a.length == b.length && (a.length == 0 || memcmp(a.start, b.start, a.length) == 0);
}

static inline bool span_is(struct span span, const char *string)
{
    return span_equal(span, span_of(string));
}

static inline bool span_starts_with(struct span span, const char *prefix)
{
    size_t length = strlen(prefix);
    return span.length >= length && memcmp(span.start, prefix, length) == 0;
}

static inline bool string_starts_with(const char *string, const char *prefix)
{
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

static inline bool span_ends_with(struct span span, const char *suffix)
{
    size_t length = strlen(suffix);
    return span.length >= length && memcmp(span_end(span) - length, suffix, length) == 0;
}

/* Reads the next word of *list, and moves *list past it. Returns false at the end of the list. */
bool span_next_word(const char **list, const char *separators, struct span *word);
/* `words` is a list of words, separated by spaces. */
bool span_is_one_of(struct span span, const char *words);

static inline bool span_contains(struct span span, const char *string)
{
    return span.start && memmem(span.start, span.length, string, strlen(string));
}

/* These replace <ctype.h>, since labels must not depend on the profiled program's locale. */
static inline bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool is_upper(char c)
{
    return c >= 'A' && c <= 'Z';
}

static inline bool is_lower(char c)
{
    return c >= 'a' && c <= 'z';
}

static inline bool is_name_char(char c)
{
    return is_lower(c) || is_upper(c) || is_digit(c) || c == '_' || c == '$' || (c & 0x80);
}
