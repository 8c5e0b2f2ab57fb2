#include "view.h"

#include <time.h>

static int most_first(uint64_t a, uint64_t b)
{
    return (a < b) - (a > b);
}

static int compare_rows(const void *left, const void *right, void *wanted)
{
    const struct row *a = *(struct row *const *)left;
    const struct row *b = *(struct row *const *)right;
    enum row_order by = *(enum row_order *)wanted;
    int order = by == ROWS_BY_ORIGIN ? strcmp(a->origin, b->origin) : 0;
    if (!order && (by == ROWS_BY_RATE || by == ROWS_BY_ORIGIN))
        order = most_first(a->pace.gained, b->pace.gained);
    if (!order && by != ROWS_BY_NAME)
        order = most_first(a->pace.launches, b->pace.launches);
    return order ? order : strcmp(a->label, b->label);
}

row_list sorted_rows(const struct watch *watch, enum row_order order)
{
    row_list rows = {0};
    vector_each(row, &watch->rows)
        if ((*row)->is_shown)
            *APPEND(&rows) = *row;
    if (rows.count)
        qsort_r(rows.items, rows.count, sizeof(struct row *), compare_rows, &order);
    return rows;
}

static char *time_of_day(uint64_t at_ns)
{
    time_t seconds = (time_t)(at_ns / 1000000000);
    struct tm local = {0};
    localtime_r(&seconds, &local);
    return text_format("%02d:%02d:%02d", local.tm_hour, local.tm_min, local.tm_sec);
}

static char *rate_text(const struct watch *watch, const struct pace *pace)
{
    double rate;
    if (!watch_rate(watch, pace, &rate))
        return text_format("-");
    if (rate > 0 && rate < 100)
        return rate < 0.05 ? text_format("<0.1") : text_format("%.1f", rate);
    return count_text(rate < (double)INT64_MAX ? (uint64_t)(rate + 0.5) : INT64_MAX, FORMAT_TABLE);
}

char *run_line(const struct watch *watch)
{
    char *line = time_of_day(watch->at_ns);
    if (!watch->processes) {
        text_join(&line, "  ", text_format("Waiting for a trace in %s", watch->follower.asked));
        return line;
    }
    text_join(&line, "  ", counted(watch->processes, "process", "processes"));
    text_join(&line, ", ",
              watch->running ? counted(watch->running, "running", "running")
                             : text_format("ended"));
    text_join(&line, "  ", text_format("%s", watch->follower.run));
    return line;
}

char *totals_line(const struct watch *watch)
{
    const struct totals *totals = &watch->details.totals;
    char *line = NULL;
    double rate;
    if (watch_rate(watch, &watch->total, &rate)) {
        line = rate_text(watch, &watch->total);
        text_join(&line, " launches/s over ", duration_text(watch->interval_ns));
    } else {
        line = text_format("Rate not measured");
    }
    text_join(&line, watch->details.exact ? "; " : "; at least ",
              counted(watch->total.launches, "launch", "launches"));
    text_join(&line, " of ", counted(watch->rows.count, "kernel", "kernels"));
    text_join(&line, ", ", counted(totals->compiles, "compile", "compiles"));
    text_join(&line, ", ", counted(totals->loads, "load", "loads"));
    return line;
}

struct sheet kernel_sheet(const struct watch *watch, const row_list *rows, size_t first,
                          size_t count)
{
    static const struct column columns[] = {{"RATE/S", COLUMN_NUMBER},   {"SHARE", COLUMN_DETAIL},
                                            {"LAUNCHES", COLUMN_DETAIL}, {"KERNEL", COLUMN_NAME},
                                            {"ORIGIN", COLUMN_WORD},     {0}};
    struct sheet sheet = {.columns = columns};
    double rate;
    bool has_shares = watch_rate(watch, &watch->total, &rate) && watch->total.gained;
    for (size_t i = first; i < rows->count && i - first < count; i++) {
        const struct row *row = rows->items[i];
        sheet_take(&sheet, rate_text(watch, &row->pace));
        sheet_take(&sheet, has_shares
                               ? share_text(row->pace.gained, watch->total.gained, FORMAT_TABLE)
                               : text_format("-"));
        sheet_take(&sheet, count_text(row->pace.launches, FORMAT_TABLE));
        sheet_add(&sheet, row->label);
        sheet_add(&sheet, row->origin);
    }
    return sheet;
}

static char *step_text(const struct entry *entry)
{
    const struct load *load = entry->load;
    char *text = NULL;
    if (!load)
        text = text_format("%s", compiler_name(entry->build->compiler));
    else if (load->image.format == TRACE_IMAGE_PTX)
        text = text_format("PTX compile");
    else if (load_unseen_compiler(load))
        text = text_format("%s load", load_unseen_compiler(load));
    else
        text = text_format("load");
    if (entry->event->result)
        text_join(&text, ", ", text_format("failed"));
    if (!load && entry->build->repeat)
        text_join(&text, ", ", text_format("repeat"));
    if (entry->event->late)
        text_join(&text, ", ", text_format("late"));
    return text;
}

static char *subject_text(const struct entry *entry)
{
    const kernel_list *kernels = &entry->event->kernels;
    if (kernels->count > 1)
        return text_format("%s +%zu", kernels->items[0]->label, kernels->count - 1);
    if (kernels->count)
        return text_format("%s", kernels->items[0]->label);
    const char *file = entry->load ? entry->load->file : entry->build->program;
    return text_format("(%s)", file ? basename(file) : "no name yet");
}

struct sheet compile_sheet(const entry_list *compiles, size_t first, size_t count)
{
    static const struct column columns[] = {{"AT", COLUMN_NUMBER},   {"PID", COLUMN_DETAIL},
                                            {"TOOK", COLUMN_DETAIL}, {"COMPILED", COLUMN_NAME},
                                            {"STEP", COLUMN_WORD},   {0}};
    struct sheet sheet = {.columns = columns};
    for (size_t i = first; i < compiles->count && i - first < count; i++) {
        const struct entry *entry = &compiles->items[i];
        sheet_take(&sheet, time_of_day(entry->event->at_ns));
        sheet_add(&sheet, entry->event->process->tag);
        sheet_take(&sheet, duration_text(entry->event->ns));
        sheet_take(&sheet, subject_text(entry));
        sheet_take(&sheet, step_text(entry));
    }
    return sheet;
}
