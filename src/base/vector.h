/* Provides a growing array of any type. Initialise it to zero, and free its `items`. */
#pragma once

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#define VECTOR(type)             \
    struct {                     \
        __typeof__(type) *items; \
        size_t count, capacity;  \
    }

/* Appends a zeroed item and returns its address, or NULL when out of memory. Items may move. */
#define vector_push(vector)                                                         \
    ((__typeof__((vector)->items))vector_extend(&(vector)->items, &(vector)->count, \
                                                &(vector)->capacity,                \
                                                sizeof(__typeof__(*(vector)->items))))

#define vector_each(item, vector)                                \
    for (__typeof__(*(vector)->items) *(item) = (vector)->items; \
         (item) && (item) < (vector)->items + (vector)->count; (item)++)

/* qsort must not be given the NULL of an empty vector. */
#define vector_sort(vector, compare) vector_sort_using(qsort, vector, compare)
#define vector_sort_with(vector, compare, argument) \
    vector_sort_using(qsort_r, vector, compare, argument)
#define vector_sort_using(sort, vector, ...)                                       \
    ((vector)->count > 1 ? sort((void *)(vector)->items, (vector)->count,          \
                                sizeof(__typeof__(*(vector)->items)), __VA_ARGS__) \
                         : (void)0)

#define vector_reverse(vector)                                                          \
    for (size_t low_ = 0, high_ = (vector)->count; low_ + 1 < high_; low_++, high_--) { \
        __typeof__(*(vector)->items) kept_ = (vector)->items[low_];                     \
        (vector)->items[low_] = (vector)->items[high_ - 1];                             \
        (vector)->items[high_ - 1] = kept_;                                             \
    }

/* Implements vector_push. `items_field` is the address of the vector's `items`. */
static inline void *vector_extend(void *items_field, size_t *count, size_t *capacity, size_t size)
{
    char *items;
    memcpy(&items, items_field, sizeof items);
    if (!items || *count == *capacity) {
        size_t larger = *capacity ? 2 * *capacity : 2;
        items = reallocarray(items, larger, size);
        if (!items)
            return NULL;
        memcpy(items_field, &items, sizeof items);
        *capacity = larger;
    }
    return memset(items + (*count)++ * size, 0, size);
}
