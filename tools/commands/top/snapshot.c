#include "snapshot.h"

#include "commands/commands.h"
#include "json.h"
#include "report.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

/* Those that no snapshot has shown. The caller frees the list's items. */
static entry_list new_compiles(const struct watch *watch, struct index *shown)
{
    entry_list fresh = {0};
    vector_each(entry, &watch->compiles) {
        const struct event *event = entry->event;
        const uint64_t key[] = {event->process->facts.started_ns, event->process->facts.pid,
                                event->at_ns, event->ns};
        if (set_add(shown, key, sizeof key))
            *APPEND(&fresh) = *entry;
    }
    return fresh;
}

static size_t within_top(const struct view *view, size_t count)
{
    return query_has_room(&view->query, count) ? count : view->query.top;
}

static void print_table(const struct watch *watch, const struct view *view, const row_list *rows,
                        const entry_list *compiles)
{
    print_paragraph(stdout, FORMAT_TABLE, run_line(watch));
    print_paragraph(stdout, FORMAT_TABLE, totals_line(watch));

    size_t shown = within_top(view, rows->count);
    struct sheet sheet = kernel_sheet(watch, rows, 0, shown);
    sheet_print(&sheet, stdout, FORMAT_TABLE);
    print_rest(shown, rows->count, FORMAT_TABLE, stdout);

    shown = within_top(view, compiles->count);
    sheet = compile_sheet(compiles, compiles->count - shown, shown);
    sheet_print(&sheet, stdout, FORMAT_TABLE);
    print_rest(shown, compiles->count, FORMAT_TABLE, stdout);
}

/* A log needs each note once. */
static void print_new_notes(const struct watch *watch, struct index *shown)
{
    struct census news = {0};
    vector_each(note, &watch->details.notes)
        if (set_add(shown, *note, strlen(*note)))
            *APPEND(&news.notes) = *note;
    print_notes(stdout, FORMAT_TABLE, &news);
    free(news.notes.items);
}

static json_t *with_pace(json_t *object, const struct watch *watch, const struct pace *pace)
{
    double rate;
    bool is_measured = watch_rate(watch, pace, &rate);
    json_object_update_new(
        object, json_pack("{sI so so}", "launches", NUMBER(pace->launches), "new_launches",
                          is_measured ? json_integer(NUMBER(pace->gained)) : json_null(),
                          "launches_per_s", is_measured ? json_real(rate) : json_null()));
    return must(object);
}

static json_t *json_of_totals(const struct watch *watch)
{
    const struct totals *totals = &watch->details.totals;
    return with_pace(json_pack("{sI sI sI sI sI}", "kernels", NUMBER(watch->rows.count), "compiles",
                               NUMBER(totals->compiles), "loads", NUMBER(totals->loads),
                               "processes", NUMBER(watch->processes), "running",
                               NUMBER(watch->running)),
                     watch, &watch->total);
}

static void print_json(const struct watch *watch, const struct view *view, const row_list *rows,
                       const entry_list *entries)
{
    const struct census *census = &watch->details;
    json_t *notes = json_array();
    vector_each(note, &census->notes)
        json_array_append_new(notes, json_string(*note));

    json_t *kernels = json_array();
    for (size_t i = 0; i < rows->count && query_has_room(&view->query, i); i++) {
        const struct row *row = rows->items[i];
        json_t *names = json_pack("{ss ss ss}", "symbol", row->symbol, "label", row->label,
                                  "origin", row->origin);
        json_array_append_new(kernels, with_pace(names, watch, &row->pace));
    }

    json_t *compiles = json_array();
    json_t *links = json_array();
    json_t *loads = json_array();
    vector_each(entry, entries) {
        if (entry->load)
            json_array_append_new(loads, json_of_load(census, entry->load));
        else
            json_array_append_new(entry->build->compiler == TRACE_NVRTC ? compiles : links,
                                  json_of_build(census, entry->build));
    }

    json_t *snapshot = must(json_pack(
        "{si so sI so sb so so so so so so}", "schema", 1, "run",
        json_take_text(text_valid(watch->follower.run)), "time_ns", NUMBER(watch->at_ns),
        "interval_ns", watch->interval_ns ? json_integer(NUMBER(watch->interval_ns)) : json_null(),
        "exact", census->exact, "notes", notes, "totals", json_of_totals(watch), "kernels", kernels,
        "new_compiles", compiles, "new_links", links, "new_loads", loads));
    json_dumpf(snapshot, stdout, JSON_COMPACT | JSON_REAL_PRECISION(9));
    putchar('\n');
    json_decref(snapshot);
}

static void print_snapshot(const struct watch *watch, const struct view *view, struct index *shown)
{
    row_list rows = sorted_rows(watch, view->order);
    entry_list compiles = new_compiles(watch, shown);
    if (view->query.format == FORMAT_JSON) {
        print_json(watch, view, &rows, &compiles);
    } else {
        print_table(watch, view, &rows, &compiles);
        print_new_notes(watch, shown);
        putchar('\n');
    }
    free(rows.items);
    free(compiles.items);
}

/* False as soon as the reader of our output has left. */
static bool rest_until(uint64_t due_ns)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    for (uint64_t now_ns; !output.revents && (now_ns = steady_now_ns()) < due_ns;)
        poll(&output, 1, (int)((due_ns - now_ns) / 1000000 + 1));
    return !output.revents;
}

static bool flush(void)
{
    if (fflush(stdout) == 0 && !ferror(stdout))
        return true;
    if (errno == EPIPE)
        clearerr(stdout);
    return false;
}

int print_snapshots(struct watch *watch, const struct view *view, size_t count)
{
    signal(SIGPIPE, SIG_IGN);
    if (!watch->processes)
        complain("waiting for a trace in %s", watch->follower.asked);

    struct index shown = {0};
    size_t printed = 0;
    size_t waited = 0;
    /* The first reading is only the start of an interval, unless nothing can follow it. */
    for (bool is_open = true; is_open && (!count || (printed < count && waited < count));) {
        if (!watch->is_over) {
            if (!rest_until(watch_next_due(watch, view->interval_ns)))
                break;
            watch_read(watch);
        }
        if (watch->processes)
            print_snapshot(watch, view, &shown);
        ++*(watch->processes ? &printed : &waited);
        is_open = flush() && !watch->is_over;
    }
    index_free(&shown);
    if (watch->processes || !waited || (waited != count && !watch->is_over))
        return 0;
    vector_each(note, &watch->details.notes)
        complain("%s", *note);
    complain("%s: no readable trace came", watch->follower.asked);
    return EXIT_BAD_CALL;
}
