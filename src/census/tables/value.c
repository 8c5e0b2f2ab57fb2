/* Reads and writes the fields of the model as values of a table. */
#include "census/tables/value.h"

static struct value with_field(struct value value, const void *field, size_t size)
{
    value.field = (void *)field;
    value.field_size = size;
    return value;
}

struct value number_field(const void *field, size_t size)
{
    if (size == sizeof(uint64_t))
        return with_field(as_count(*(const uint64_t *)field), field, size);
    uint32_t number = *(const uint32_t *)field;
    return with_field(known_if(number != UINT32_MAX, as_number(number)), field, size);
}

struct value real_field(const void *field, size_t size)
{
    return with_field(as_real(*(const double *)field), field, size);
}

struct value text_field(const void *field, size_t size)
{
    return with_field(as_text(*(const char *const *)field), field, size);
}

void value_store(struct value field, struct value value)
{
    uint64_t number = value.is_known ? (uint64_t)value.number : COUNT_UNKNOWN;
    if (type_is_text(field.type))
        *(const char **)field.field = value.is_known ? value.text : NULL;
    else if (type_is_real(field.type))
        *(double *)field.field = value.is_known ? value.real : NAN;
    else if (field.field_size == sizeof(uint64_t))
        *(uint64_t *)field.field = number;
    else
        *(uint32_t *)field.field = number < UINT32_MAX ? (uint32_t)number : UINT32_MAX;
}

bool values_are_equal(struct value a, struct value b)
{
    if (!a.is_known || !b.is_known)
        return a.is_known == b.is_known;
    if (type_is_text(a.type))
        return strcmp(a.text, b.text) == 0;
    /* A tool that rewrites a saved report may round its reals. */
    return type_is_real(a.type) ? fabs(a.real - b.real) < 1e-4 : a.number == b.number;
}
