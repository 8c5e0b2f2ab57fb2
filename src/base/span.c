/* Appends to a growing string, and splits lists of words. */
#include "base/span.h"

#include <stdlib.h>

static bool reserve(struct text *text, size_t extra)
{
    size_t needed = text->length + extra + 1;
    if (text->bytes && needed <= text->capacity)
        return true;
    size_t capacity = needed < 64 ? 128 : 2 * needed;
    char *bytes = realloc(text->bytes, capacity);
    if (!bytes)
        return false;
    text->bytes = bytes;
    text->capacity = capacity;
    return true;
}

void text_add(struct text *text, struct span span)
{
    if (text->failed || !reserve(text, span.length)) {
        text->failed = true;
        return;
    }
    if (span.length > 0)
        memcpy(text->bytes + text->length, span.start, span.length);
    text->length += span.length;
    text->bytes[text->length] = '\0';
}

static bool continues_utf8_character(char c)
{
    return (c & 0xc0) == 0x80;
}

void text_add_elided(struct text *text, struct span span, size_t limit)
{
    if (span.length <= limit) {
        text_add(text, span);
        return;
    }
    if (limit < 2)
        return;
    size_t tail_length = (limit - 2) / 3;
    const char *head_end = span.start + (limit - 2 - tail_length);
    const char *tail = span_end(span) - tail_length;
    while (head_end > span.start && continues_utf8_character(*head_end))
        head_end--;
    while (tail < span_end(span) && continues_utf8_character(*tail))
        tail++;
    text_add(text, span_between(span.start, head_end));
    text_add_string(text, "..");
    text_add(text, span_between(tail, span_end(span)));
}

bool span_next_word(const char **list, const char *separators, struct span *word)
{
    *list += strspn(*list, separators);
    *word = (struct span){*list, strcspn(*list, separators)};
    *list += word->length;
    return word->length > 0;
}

bool span_is_one_of(struct span span, const char *words)
{
    for (struct span word; span_next_word(&words, " ", &word);)
        if (span_equal(span, word))
            return true;
    return false;
}

char *text_finish(struct text *text)
{
    text_add_string(text, "");
    char *bytes = text->bytes;
    if (text->failed) {
        free(bytes);
        bytes = NULL;
    }
    *text = (struct text){0};
    return bytes;
}
