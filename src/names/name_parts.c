/* Splits the name of a range, mark or phase into parts, each of which may be folded into "#". */
#include "names/name_parts.h"

#define UUID_FORM "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx"

static bool is_letter(char c)
{
    return is_lower(c) || is_upper(c) || (c & 0x80);
}

static bool is_in_part(char c)
{
    return is_letter(c) || is_digit(c);
}

static bool is_hex(char c)
{
    return is_digit(c) || (c >= 'a' && c <= 'f') || (c >= 'A' && c <= 'F');
}

static size_t count_while(const char *at, const char *end, bool (*test)(char c))
{
    size_t count = 0;
    while (at + count < end && test(at[count]))
        count++;
    return count;
}

/* In a form, x is a hex digit, 9 is a digit, and * is any number of digits. Returns 0 if the text
 * does not start with the form. */
static size_t form_length(const char *start, const char *end, const char *form)
{
    const char *at = start;
    for (; *form; form++) {
        if (*form == '*')
            at += count_while(at, end, is_digit);
        else if (at < end && (*form == 'x'   ? is_hex(*at)
                              : *form == '9' ? is_digit(*at)
                                             : *at == *form))
            at++;
        else
            return 0;
    }
    return at < end && is_digit(*at) ? 0 : (size_t)(at - start);
}

/* The pieces of a time or an address repeat, although the whole does not. So it is one part. */
static size_t number_length(const char *at, const char *end, size_t length, bool is_assigned)
{
    static const char *const forms[] = {
        UUID_FORM,  "9999-99-99T99:99:99.9*", "9999-99-99T99:99:99", "99:99:99.9*",
        "99:99:99", "9*.9*.9*.9*:9*",         "9*.9*e-9*",           "9*.9*e+9*"};
    if (at + length == end || !strchr("-:.", at[length]))
        return length;
    for (size_t i = 0; i < sizeof forms / sizeof *forms; i++) {
        size_t whole = form_length(at, end, forms[i]);
        if (whole)
            return whole;
    }
    return is_assigned ? form_length(at, end, "9*.9*") ?: length : length;
}

static bool has_syllable(const char *at, const char *end)
{
    if (is_upper(*at) && count_while(at + 1, end, is_lower) >= 2)
        return true;
    for (; at < end; at++)
        if (count_while(at, end, is_lower) >= 3)
            return true;
    return false;
}

/* Returns the length of the word that starts a run of `length` letters and digits, or 0 if the run
 * is one number. "layer7", "Conv2dBackward0" and "req5f3a09c1" are a word and a number. "7f3a" and
 * "aZ3xQ" are one number each. */
static size_t word_length(const char *at, size_t length, const char *name_end)
{
    const char *end = at + length;
    size_t letters = count_while(at, end, is_letter);
    if (!letters || count_while(at, end, is_hex) == length)
        return 0;
    if (length > SHORTEST_ID && length - SHORTEST_ID <= letters &&
        form_length(end - SHORTEST_ID, name_end, UUID_FORM))
        return length - SHORTEST_ID;
    if (letters + count_while(at + letters, end, is_digit) == length)
        return letters;

    const char *id = end;
    while (is_hex(id[-1]) && !is_upper(id[-1]) && id > at + 1)
        id--;
    if (end - id >= SHORTEST_ID && id - at >= 3 && id <= at + count_while(at, end, is_lower))
        return (size_t)(id - at);

    const char *word_end = at + letters;
    for (int groups = 0;; groups++) {
        size_t digits = count_while(word_end, end, is_digit);
        if (word_end + digits == end)
            return has_syllable(at, word_end) ? (size_t)(word_end - at) : 0;
        if (digits > 2 || groups == 2)
            return 0;
        word_end += digits + count_while(word_end + digits, end, is_letter);
    }
}

size_t name_run_length(struct span rest)
{
    return count_while(rest.start, span_end(rest), is_in_part);
}

bool name_is_hex(struct span text)
{
    return count_while(text.start, span_end(text), is_hex) == text.length;
}

/* Returns the end of a list whose first bracket is before `at`, or `end` if it is cut off. */
static const char *list_end(const char *at, const char *end)
{
    for (int depth = 1; at < end; at++)
        if (!(depth += (*at == '[') - (*at == ']')))
            return at + 1;
    return end;
}

struct name_cursor name_cursor_at(struct span name, uint64_t seed)
{
    return (struct name_cursor){name, digest_of_number(seed), span_contains(name, ", op_id = ")};
}

/* emit_nvtx() writes "aten::add, seq = 17, op_id = 44297, input_op_ids = [(3,0), (4,0)]". */
static size_t counter_length(const char *at, const char *end)
{
    static const char *const keys[] = {", seq = ", ", op_id = ", ", input_op_ids = ["};
    for (size_t i = 0; *at == ',' && i < sizeof keys / sizeof *keys; i++) {
        size_t length = strlen(keys[i]);
        if ((size_t)(end - at) < length || memcmp(at, keys[i], length) != 0)
            continue;
        const char *value = at + length;
        return value[-1] == '[' ? (size_t)(list_end(value, end) - at)
                                : length + count_while(value, end, is_digit);
    }
    return 0;
}

/* The sign is the program's own if a part follows at once, as in "Optimizer.step#SGD.step". */
static bool is_folded_part(const char *at, const char *end)
{
    return *at == FOLD_SIGN && (at + 1 == end || (at[1] != FOLD_SIGN && !is_in_part(at[1])));
}

struct name_part name_next_part(const struct name_cursor *cursor)
{
    const char *at = cursor->rest.start;
    const char *end = span_end(cursor->rest);
    size_t counter = 0;
    while (at < end && !is_folded_part(at, end) && !is_in_part(*at) &&
           !(counter = cursor->has_counters ? counter_length(at, end) : 0))
        at++;
    struct span before = span_between(cursor->rest.start, at);
    if (at == end || *at == FOLD_SIGN)
        return (struct name_part){at == end ? PART_END : PART_FOLDED, before, {at, at < end}};
    if (counter)
        return (struct name_part){PART_COUNTER, before, {at, counter}};

    size_t length = count_while(at, end, is_in_part);
    size_t word = word_length(at, length, end);
    if (word)
        return (struct name_part){PART_WORD, before, {at, word}};
    length = number_length(at, end, length, span_ends_with(before, "="));
    return (struct name_part){PART_NUMBER, before, {at, length}};
}

struct digest name_path_with(const struct name_cursor *cursor, struct name_part part)
{
    return digest_of(part.text.start, part.text.length, cursor->path.high);
}

char *name_take_part(struct name_cursor *cursor, struct name_part part, bool folds, char *out)
{
    const char *end = span_end(cursor->rest);
    static const char sign = FOLD_SIGN;
    const char *next = span_end(part.text);
    if (part.kind == PART_COUNTER) {
        cursor->rest = span_between(next, end);
        return mempcpy(out, part.before.start, part.before.length);
    }
    if (folds) {
        /* What is joined to a folded word belongs to the same id. */
        next += part.kind == PART_WORD ? count_while(next, end, is_in_part) : 0;
        part.text = (struct span){&sign, 1};
    }
    cursor->path = name_path_with(cursor, part);
    cursor->rest = span_between(next, end);
    return mempcpy(mempcpy(out, part.before.start, part.before.length), part.text.start,
                   part.text.length);
}
