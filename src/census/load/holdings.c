/* Adds up the holders of memory by one key. */
#include "census/load/holdings.h"

static uint64_t larger(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

static void add_held(struct held *sum, const struct held *more)
{
    add_to(&sum->live_bytes, more->live_bytes);
    add_to(&sum->live_count, more->live_count);
    add_to(&sum->at_peak_bytes, more->at_peak_bytes);
    add_to(&sum->at_failure_bytes, more->at_failure_bytes);
}

/* The holders of a key may peak at different times. So its peak in one ledger is the most that
 * they are known to have had together. */
static void add_ledger(holding_list *list, struct index *positions, const struct ledger *ledger,
                       enum memory_key key)
{
    vector_each(holder, &ledger->holders) {
        struct holding *row = ITEM_FOR(list, positions, digest_of_pointer(holder->keys[key]));
        row->key = holder->keys[key];
        if (holder->held.peak_bytes >= row->largest_bytes) {
            row->largest_bytes = holder->held.peak_bytes;
            row->library = holder->keys[MEMORY_BY_LIBRARY];
        }
        add_held(&row->of_ledger, &holder->held);
        row->of_ledger.peak_bytes = larger(row->of_ledger.peak_bytes, holder->held.peak_bytes);
    }
    vector_each(holder, &ledger->holders) {
        struct holding *row = ITEM_FOR(list, positions, digest_of_pointer(holder->keys[key]));
        const struct held *own = &row->of_ledger;
        struct held *sum = ledger_is_pinned(ledger) ? &row->pinned : &row->device;
        add_held(sum, own);
        add_to(&sum->peak_bytes, larger(larger(own->peak_bytes, own->live_bytes),
                                        larger(own->at_peak_bytes, own->at_failure_bytes)));
        row->of_ledger = (struct held){0};
    }
}

static int largest_peak_first(const void *left, const void *right)
{
    const struct holding *a = left;
    const struct holding *b = right;
    return most_first(a->device.peak_bytes, b->device.peak_bytes)
               ?: most_first(a->pinned.peak_bytes, b->pinned.peak_bytes) ?: strcmp(a->key, b->key);
}

static int largest_at_failure_first(const void *left, const void *right)
{
    const struct holding *a = left;
    const struct holding *b = right;
    return most_first(a->device.at_failure_bytes, b->device.at_failure_bytes)
               ?: most_first(a->pinned.at_failure_bytes, b->pinned.at_failure_bytes)
                      ?: strcmp(a->key, b->key);
}

holding_list holdings_of(const struct census *census, enum memory_key key)
{
    holding_list list = {0};
    struct index positions = {0};
    vector_each(process, &census->processes)
        vector_each(ledger, &(*process)->ledgers)
            add_ledger(&list, &positions, ledger, key);
    index_free(&positions);
    vector_sort(&list, largest_peak_first);
    return list;
}

holding_list holdings_at_failure(const struct ledger *ledger, enum memory_key key)
{
    holding_list list = {0};
    struct index positions = {0};
    add_ledger(&list, &positions, ledger, key);
    index_free(&positions);
    vector_sort(&list, largest_at_failure_first);
    while (list.count && !list.items[list.count - 1].device.at_failure_bytes &&
           !list.items[list.count - 1].pinned.at_failure_bytes)
        list.count--;
    return list;
}

enum memory_key usual_memory_key(const struct ledger *ledger)
{
    vector_each(holder, &ledger->holders)
        if (holder->has_line)
            return MEMORY_BY_LINE;
    return MEMORY_BY_LIBRARY;
}

enum memory_key usual_memory_key_of_run(const struct census *census)
{
    vector_each(process, &census->processes)
        vector_each(ledger, &(*process)->ledgers)
            if (usual_memory_key(ledger) == MEMORY_BY_LINE)
                return MEMORY_BY_LINE;
    return MEMORY_BY_LIBRARY;
}
