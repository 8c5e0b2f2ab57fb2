/* Handles, which are reused as soon as they are free, and lists of them. */
#include "driver.h"

enum {
    CACHE_LINE = 64
};

static struct handle *free_handles[KINDS];

void *resize(void *array, size_t count, size_t size)
{
    void *resized = reallocarray(array, count, size);
    if (!resized)
        abort();
    return resized;
}

void *handle_new(enum kind kind, size_t size)
{
    struct handle *handle = free_handles[kind];
    if (handle)
        free_handles[kind] = handle->next_free;
    else /* Whole cache lines: a launch must not read one that another thread writes. */
        handle = aligned_alloc(CACHE_LINE, (size + CACHE_LINE - 1) / CACHE_LINE * CACHE_LINE);
    if (!handle)
        abort();
    memset(handle, 0, size);
    handle->tag = LIVE_TAG + kind;
    return handle;
}

void handle_free(void *object)
{
    struct handle *handle = object;
    enum kind kind = handle->tag - LIVE_TAG;
    *handle = (struct handle){.next_free = free_handles[kind]};
    free_handles[kind] = handle;
}

bool list_has(const struct list *list, const void *item)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] == item)
            return true;
    return false;
}

void list_append(struct list *list, void *item)
{
    bool full = (list->count & (list->count - 1)) == 0;
    if (full)
        list->items = resize(list->items, list->count ? 2 * list->count : 1, sizeof(void *));
    list->items[list->count++] = item;
}

void list_merge(struct list *list, const struct list *more)
{
    for (size_t i = 0; i < more->count; i++)
        if (!list_has(list, more->items[i]))
            list_append(list, more->items[i]);
}

void list_remove(struct list *list, const void *item)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->items[i] != item)
            list->items[kept++] = list->items[i];
    list->count = kept;
}

void list_clear(struct list *list)
{
    free(list->items);
    *list = (struct list){0};
}
