/* Splits the name of a range, mark or phase into parts, each of which may be folded into "#". */
#include "names/name_parts.h"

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

/* Returns 0 if no UUID starts at `at`. */
static size_t uuid_length(const char *at, const char *end)
{
    static const char form[] = "xxxxxxxx-xxxx-xxxx-xxxx-xxxxxxxxxxxx";
    for (size_t i = 0; form[i]; i++)
        if (at + i == end || (form[i] == '-' ? at[i] != '-' : !is_hex(at[i])))
            return 0;
    return sizeof form - 1;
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
        const char *bracket = value[-1] == '[' ? memchr(value, ']', end - value) : NULL;
        return bracket ? (size_t)(bracket + 1 - at) : length + count_while(value, end, is_digit);
    }
    return 0;
}

struct name_part name_next_part(const struct name_cursor *cursor)
{
    const char *at = cursor->rest.start;
    const char *end = span_end(cursor->rest);
    size_t counter = 0;
    while (at < end && *at != FOLD_SIGN && !is_in_part(*at) &&
           !(counter = cursor->has_counters ? counter_length(at, end) : 0))
        at++;
    struct span before = span_between(cursor->rest.start, at);
    if (at == end || *at == FOLD_SIGN)
        return (struct name_part){at == end ? PART_END : PART_FOLDED, before, {at, at < end}};
    if (counter)
        return (struct name_part){PART_COUNTER, before, {at, counter}};

    size_t length = count_while(at, end, is_in_part);
    size_t letters = count_while(at, end, is_letter);
    /* "layer7" is a word and a number, but "7f3a" and "aZ3xQ" are one number each. */
    bool is_word = count_while(at, end, is_hex) < length && letters &&
                   letters + count_while(at + letters, end, is_digit) == length;
    size_t uuid = length == 8 ? uuid_length(at, end) : 0;
    return (struct name_part){is_word ? PART_WORD : PART_NUMBER,
                              before,
                              {at, is_word ? letters
                                   : uuid  ? uuid
                                           : length}};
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
        /* The digits that end a folded word belong to the same id. */
        next += part.kind == PART_WORD ? count_while(next, end, is_digit) : 0;
        part.text = (struct span){&sign, 1};
    }
    cursor->path = name_path_with(cursor, part);
    cursor->rest = span_between(next, end);
    return mempcpy(mempcpy(out, part.before.start, part.before.length), part.text.start,
                   part.text.length);
}
