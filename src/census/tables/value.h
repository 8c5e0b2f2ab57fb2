/* One cell of a table: a number, a text, a nested row, a list of rows, or nothing. */
#pragma once

#include "census/load/model.h"

#include <math.h>

/* The type also gives the unit, and so the way that a value is written for people. */
enum value_type {
    TYPE_OF_COLUMN, /* the value takes the type of its column */
    TYPE_COUNT,
    TYPE_ID, /* a number with no thousands separators */
    TYPE_NS,
    TYPE_BYTES,
    TYPE_FLAG,
    TYPE_FRACTION, /* a real from 0 to 1, shown as a percentage */
    TYPE_REAL,
    TYPE_FIGURE, /* text that is aligned like a number */
    TYPE_WORDS,  /* text that wraps in a narrow terminal */
    TYPE_NAME,   /* text that is shortened there, and is code in Markdown */
    TYPE_OBJECT, /* one row of the column's `table` */
    TYPE_LIST,   /* any number of such rows */
};

struct value {
    enum value_type type;
    bool is_known;       /* what was not measured is null or empty, and never 0 */
    bool is_lower_bound; /* tables for people mark it with ">" */
    union {
        int64_t number;
        double real;
        const char *text;
        const void *rows;
    };
    size_t count, stride; /* of a list; with a stride of 0, `rows` is an array of pointers */
    void *owned;          /* whoever asked for the value frees this */
    void *field;          /* where the model keeps it, if it can be written back */
    size_t field_size;
};

#define NO_VALUE ((struct value){0})

static inline bool type_is_real(enum value_type type)
{
    return type == TYPE_FRACTION || type == TYPE_REAL;
}

static inline bool type_is_text(enum value_type type)
{
    return type == TYPE_FIGURE || type == TYPE_WORDS || type == TYPE_NAME;
}

static inline struct value known_if(bool is_known, struct value value)
{
    value.is_known &= is_known;
    return value;
}

static inline struct value as_number(int64_t number)
{
    return (struct value){.is_known = true, .number = number};
}

static inline struct value as_count(uint64_t count)
{
    return known_if(count != COUNT_UNKNOWN, as_number((int64_t)count));
}

static inline struct value unless_zero(uint64_t count)
{
    return known_if(count, as_count(count));
}

static inline struct value as_real(double real)
{
    return (struct value){.is_known = !isnan(real), .real = real};
}

static inline struct value as_text(const char *text)
{
    return (struct value){.is_known = text, .text = text};
}

/* Takes over a malloc'd text, or NULL. */
static inline struct value take_text(char *text)
{
    return (struct value){.is_known = text, .text = text, .owned = text};
}

static inline struct value as_object(const void *row)
{
    return (struct value){.is_known = row, .rows = row};
}

static inline struct value as_list(const void *rows, size_t count, size_t stride)
{
    return (struct value){.is_known = true, .rows = rows, .count = count, .stride = stride};
}

/* Lists of one struct, of an array, of a vector of structs, and of a vector of pointers. */
#define ONE_ROW(row) as_list(row, 1, 1)
#define ARRAY(array) as_list(array, sizeof(array) / sizeof *(array), sizeof *(array))
#define STRUCTS(vector) as_list((vector).items, (vector).count, sizeof *(vector).items)
#define POINTERS(vector) as_list((const void *)(vector).items, (vector).count, 0)

static inline const void *value_row(struct value list, size_t position)
{
    return list.stride ? (const char *)list.rows + position * list.stride
                       : ((const void *const *)list.rows)[position];
}

/* At most `most` rows of a list, from the row at `first` on. */
static inline struct value list_from(struct value list, size_t first, size_t most)
{
    if (first >= list.count)
        return as_list(NULL, 0, 0);
    return as_list((const char *)list.rows + first * (list.stride ? list.stride : sizeof(void *)),
                   list.count - first < most ? list.count - first : most, list.stride);
}

struct value number_field(const void *field, size_t size);
struct value real_field(const void *field, size_t size);
struct value text_field(const void *field, size_t size);

/* The value of a field of the model, which value_store can then set. */
#define FIELD(field) \
    _Generic((field), double: real_field, const char *: text_field, default: number_field)( \
        (const void *)&(field), sizeof(__typeof__(field)))

/* Sets the field that `field` came from. A text is not copied. */
void value_store(struct value field, struct value value);
/* Both have the same type, which is not a row or a list. */
bool values_are_equal(struct value a, struct value b);
