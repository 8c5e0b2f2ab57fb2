/* Says which words of a trace the history follows, and how their growth is written. */
#include "trace/history.h"

#include "base/compiler.h"

static void visit_cells(const struct trace_counters *block, counted_word_visitor *visit, void *data)
{
    for (size_t i = 0; i < block->count; i++) {
        const struct trace_cell *cell = &block->cells[i];
        if (!cell->subject)
            continue;
        visit(data, &cell->count, 2 * i, false);
        if (!trace_has_amounts(cell->outcome) || i + 1 == block->count)
            continue;
        const struct trace_amounts *amounts = (const struct trace_amounts *)(cell + 1);
        visit(data, &amounts->bytes, 2 * i + 1, false);
        visit(data, &amounts->after_launches, 2 * i + 2, false);
        visit(data, &amounts->ticks, 2 * i + 3, false);
        i++;
    }
}

size_t counted_words(uint32_t kind, const void *body, counted_word_visitor *visit, void *data)
{
#define COUNTER(kind, type, field)                     \
    {                                                  \
        kind, offsetof(struct type, field),            \
            _Generic(((struct type *)0)->field, double \
                     : true, uint64_t                  \
                     : false)                          \
    }
    static const struct {
        uint8_t kind, offset, is_double;
    } counters[] = {
        COUNTER(TRACE_KERNEL, trace_kernel, without_cell),
        COUNTER(TRACE_KERNEL, trace_kernel, without_cell_in_graphs),
        COUNTER(TRACE_REPEATS, trace_repeats, count),
        COUNTER(TRACE_REPEATS, trace_repeats, ns),
        COUNTER(TRACE_GPU_TIME, trace_gpu_time, count),
        COUNTER(TRACE_GPU_TIME, trace_gpu_time, total_ns),
        COUNTER(TRACE_MEMCPY_TIME, trace_memcpy_time, count),
        COUNTER(TRACE_MEMCPY_TIME, trace_memcpy_time, bytes),
        COUNTER(TRACE_MEMCPY_TIME, trace_memcpy_time, total_ns),
        COUNTER(TRACE_SAMPLES, trace_samples, samples),
        COUNTER(TRACE_SAMPLES, trace_samples, weights),
        COUNTER(TRACE_SAMPLES, trace_samples, weighted_ns),
        COUNTER(TRACE_SAMPLES, trace_samples, variance),
        COUNTER(TRACE_SAMPLES, trace_samples, launches),
        COUNTER(TRACE_TIMED_PLACE, trace_timed_place, weighted_ns),
        COUNTER(TRACE_TIMED_PLACE, trace_timed_place, squares),
        COUNTER(TRACE_TIMED_PLACE, trace_timed_place, idle_ns),
        COUNTER(TRACE_TIMED_PLACE, trace_timed_place, gaps),
        COUNTER(TRACE_DEVICE_TIME, trace_device_time, busy_ns),
        COUNTER(TRACE_DEVICE_TIME, trace_device_time, kernel_ns),
        COUNTER(TRACE_LEDGER, trace_ledger, allocated_bytes),
        COUNTER(TRACE_LEDGER, trace_ledger, freed_bytes),
        COUNTER(TRACE_COLLECTIVE_TOTAL, trace_collective_total, count),
        COUNTER(TRACE_COLLECTIVE_TOTAL, trace_collective_total, bytes),
    };
#undef COUNTER
    if (kind == TRACE_COUNTERS) {
        if (visit)
            visit_cells(body, visit, data);
        return 2 * (size_t)((const struct trace_counters *)body)->count;
    }
    size_t slots = 0;
    for (size_t i = 0; i < sizeof counters / sizeof *counters; i++) {
        if (counters[i].kind == kind && visit)
            visit(data, (const uint64_t *)((const char *)body + counters[i].offset), slots,
                  counters[i].is_double);
        slots += counters[i].kind == kind;
    }
    return slots;
}

static void append_byte(struct growth_list *list, uint8_t value)
{
    uint8_t *byte = list->bytes.count < list->bytes.capacity
                        ? &list->bytes.items[list->bytes.count++]
                        : vector_push(&list->bytes);
    if (byte)
        *byte = value;
    else
        list->is_out_of_memory = true;
}

static void append_number(struct growth_list *list, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        append_byte(list, number | 0x80);
    append_byte(list, number);
}

void growth_append(struct growth_list *list, struct growth growth)
{
    append_number(list, growth.word - list->last_word);
    append_number(list, growth.amount);
    list->last_word = growth.word;
}

void growth_append_block(struct growth_list *list, const struct trace_history_block *block)
{
    for (size_t i = 0; i < block->size && i < sizeof block->bytes; i++)
        append_byte(list, block->bytes[i]);
}

static bool read_number(struct growth_cursor *cursor, uint64_t *number)
{
    *number = 0;
    for (unsigned shift = 0; shift < 64 && cursor->at != cursor->end; shift += 7) {
        *number |= (uint64_t)(*cursor->at & 0x7f) << shift;
        if (*cursor->at++ < 0x80)
            return true;
    }
    return false;
}

bool growth_next(struct growth_cursor *cursor)
{
    uint64_t step;
    if (!read_number(cursor, &step) || !read_number(cursor, &cursor->growth.amount))
        return false;
    cursor->growth.word += step;
    return true;
}
