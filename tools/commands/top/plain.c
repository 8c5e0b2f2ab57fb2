/* Prints a watched run as plain text or lines of JSON, for a pipe or a log. */
#include "commands/top/plain.h"

#include "base/complain.h"
#include "formats/json.h"
#include "formats/print.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <unistd.h>

/* Returns the compiles that no earlier reading has shown. The caller frees the list's items. */
static code_event_list new_compiles(const struct watch *watch, struct index *shown)
{
    code_event_list fresh = {0};
    vector_each(entry, &watch->compiles) {
        const struct event *event = entry->event;
        const uint64_t key[] = {event->process->record.started_ns, event->process->record.pid,
                                event->at_ns, event->ns};
        if (set_add(shown, key, sizeof key))
            *APPEND(&fresh) = *entry;
    }
    return fresh;
}

/* A log needs each note once. */
static void print_new_notes(const struct watch *watch, struct index *shown)
{
    text_list news = {0};
    vector_each(note, &watch->details.notes)
        if (set_add(shown, *note, strlen(*note)))
            *APPEND(&news) = *note;
    print_notes(stdout, FORMAT_TEXT, &news);
    free(news.items);
}

static void print_text(const struct view *view, const watched_list *rows,
                       const code_event_list *compiles)
{
    char *crash = crash_line(view->context);
    if (crash)
        print_and_free(stdout, FORMAT_TEXT, crash);
    print_and_free(stdout, FORMAT_TEXT, run_line(view->context));
    print_and_free(stdout, FORMAT_TEXT, totals_line(view->context));
    print_table(&rate_table, POINTERS(*rows), view, stdout);

    /* Of the compiles, --top keeps the last ones. */
    size_t skipped = view->top && view->top < compiles->count ? compiles->count - view->top : 0;
    struct sheet sheet =
        sheet_of(&recent_compile_table, list_from(STRUCTS(*compiles), skipped, SIZE_MAX), view);
    sheet.left_out = skipped;
    print_sheet(sheet, stdout);
}

static void print_reading(const struct watch *watch, const struct top_options *options,
                          struct index *shown)
{
    struct view view = query_view(&options->query, &watch->details);
    view.context = watch;
    code_event_list compiles = new_compiles(watch, shown);
    struct reading reading = {sorted_rows(watch, options->order),
                              code_lists_of(compiles.items, compiles.count)};
    if (view.format == FORMAT_JSON) {
        json_t *line = json_of_row(&reading_table, &reading, &view);
        json_dumpf(line, stdout, JSON_COMPACT | JSON_REAL_PRECISION(9));
        json_decref(line);
    } else {
        print_text(&view, &reading.kernels, &compiles);
        print_new_notes(watch, shown);
    }
    putchar('\n');
    free((void *)reading.kernels.items);
    code_lists_free(&reading.new_code);
    free(compiles.items);
}

/* Returns false as soon as the other end of our output is closed. */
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

int print_readings(struct watch *watch, const struct top_options *options, size_t count)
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
            if (!rest_until(watch_next_due(watch, options->interval_ns)))
                break;
            watch_read(watch);
        }
        if (watch->processes)
            print_reading(watch, options, &shown);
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
