/* Shows a watched run on the whole terminal, and handles the keys. */
#include "commands/top/screen.h"

#include "commands/top/terminal.h"
#include "formats/text.h"
#include "formats/width.h"

#include <curses.h>

enum {
    NUMBER_WIDTH = 8, /* at least, so that columns stand still */
    ROOMY_HEIGHT = 12,
    LEAST_FOR_HEAD = 6,
    LEAST_FOR_COMPILES = 8,
    CONTROL_L = 12
};

enum page {
    PAGE_KERNELS,
    PAGE_COMPILES,
    PAGE_NOTES
};

struct screen {
    struct watch *watch;
    watched_list rows;
    enum row_order order;
    enum page page;
    bool is_paused;
    size_t first, room, count; /* of the list that scrolls */
};

static void put(size_t y, size_t x, const char *printable, size_t width)
{
    mvaddnstr((int)y, (int)x, printable, (int)text_fit(printable, width));
}

/* Takes over `text`. */
static void put_line(size_t y, char *text, int look)
{
    char *printable = text_printable(text);
    attrset(look);
    mvhline((int)y, 0, ' ' | (look & A_REVERSE), COLS);
    put(y, 0, printable, COLS);
    attrset(A_NORMAL);
    free(printable);
    free(text);
}

/* Draws a table with its headings at `y`, and a row on each line. Column `marked` is in bold. */
static void put_table(const struct screen *screen, size_t y, const struct table *table,
                      struct value rows, size_t marked)
{
    struct view view = {&screen->watch->details, FORMAT_TEXT, .context = screen->watch};
    struct sheet sheet = sheet_of(table, rows, &view);
    size_t *widths = sheet_fit(&sheet, COLS, NUMBER_WIDTH);
    put_line(y, text_format("%s", ""), A_REVERSE);
    for (size_t i = 0, x = 0; i < sheet.columns.count && x < (size_t)COLS; i++) {
        bool is_number = sheet_has_numbers(&sheet, i);
        /* Only names may be cut off. A part of a number would read as another number. */
        if (!widths[i] || (!sheet_has_names(&sheet, i) && x + widths[i] > (size_t)COLS))
            continue;
        for (size_t line = 0; line <= sheet.rows; line++) {
            const char *text = line ? sheet_cell(&sheet, line - 1, i) : sheet.columns.items[i].name;
            size_t start = is_number ? x + widths[i] - text_width(text) : x;
            attrset(line ? A_NORMAL : i == marked ? A_REVERSE | A_BOLD | A_UNDERLINE : A_REVERSE);
            put(y + line, start, text, smaller(widths[i], COLS - start));
        }
        x += widths[i] + COLUMN_GAP;
    }
    attrset(A_NORMAL);
    free(widths);
    sheet_free(&sheet);
}

static void fit_scrolling(struct screen *screen, size_t count, size_t room)
{
    screen->count = count;
    screen->room = room;
    screen->first = smaller(screen->first, minus(count, room));
}

/* Draws the newest first. */
static void put_compiles(const struct screen *screen, size_t y, size_t skipped, size_t room)
{
    const code_event_list *all = &screen->watch->compiles;
    code_event_list newest = {0};
    for (size_t i = skipped; i < all->count && newest.count < room; i++)
        *APPEND(&newest) = all->items[all->count - 1 - i];
    put_table(screen, y, &recent_compile_table, STRUCTS(newest), SIZE_MAX);
    free(newest.items);
}

static void put_kernel_page(struct screen *screen, size_t y, size_t height)
{
    static const size_t column_of[] = {[ROWS_BY_TIME] = 0,
                                       [ROWS_BY_RATE] = 1,
                                       [ROWS_BY_LAUNCHES] = 3,
                                       [ROWS_BY_NAME] = 4,
                                       [ROWS_BY_ORIGIN] = 5};
    bool lacks_time = screen->order == ROWS_BY_TIME && !screen->watch->gpu.count;
    size_t compiles =
        height < LEAST_FOR_COMPILES ? 0 : smaller(screen->watch->compiles.count, height / 4);
    if (compiles) {
        height -= compiles + 2;
        put_compiles(screen, y + height + 1, 0, compiles);
    }
    fit_scrolling(screen, screen->rows.count, height - 1);
    put_table(screen, y, &rate_table,
              list_from(POINTERS(screen->rows), screen->first, screen->room),
              column_of[lacks_time ? ROWS_BY_RATE : screen->order]);
}

static void put_note_page(struct screen *screen, size_t y, size_t height)
{
    VECTOR(char *) lines = {0};
    vector_each(note, &screen->watch->details.notes) {
        char *printable = text_printable(*note);
        for (const char *rest = printable; *rest; rest += *rest == ' ') {
            size_t length = text_break(rest, COLS);
            *APPEND(&lines) = must(strndup(rest, length));
            rest += length;
        }
        free(printable);
    }
    fit_scrolling(screen, lines.count, height - 1);
    put_line(y, text_format("NOTES"), A_REVERSE);
    for (size_t i = 0; i < lines.count; i++) {
        if (i >= screen->first && i - screen->first < screen->room)
            put(++y, 0, lines.items[i], COLS);
        free(lines.items[i]);
    }
    free(lines.items);
}

static char *status_line(const struct screen *screen)
{
    char *line = screen->is_paused ? text_format("PAUSED") : NULL;
    if (screen->count > screen->room)
        text_append(&line, "  ", "%zu-%zu/%zu", screen->first + 1, screen->first + screen->room,
                    screen->count);
    text_append(&line, "  ", "q quit  p pause  t/r/l/n/o sort  c compiles  i notes (%zu)",
                screen->watch->details.notes.count);
    return line;
}

static void draw(struct screen *screen)
{
    const struct watch *watch = screen->watch;
    size_t y = 0;
    size_t end = LINES;
    erase();
    char *crash = LINES > LEAST_FOR_HEAD ? crash_line(watch) : NULL;
    if (crash)
        put_line(y++, crash, A_REVERSE | A_BOLD);
    if (LINES >= LEAST_FOR_HEAD || !watch->processes)
        put_line(y++, run_line(watch), A_BOLD);
    if (watch->processes)
        put_line(y++, totals_line(watch), A_NORMAL);
    y += LINES >= ROOMY_HEIGHT;
    bool has_status = LINES >= LEAST_FOR_HEAD;
    end -= has_status;

    if (y + 1 < end && screen->page == PAGE_NOTES) {
        put_note_page(screen, y, end - y);
    } else if (y + 1 < end && screen->page == PAGE_COMPILES) {
        fit_scrolling(screen, watch->compiles.count, end - y - 1);
        put_compiles(screen, y, screen->first, screen->room);
    } else if (y + 1 < end) {
        put_kernel_page(screen, y, end - y);
    }
    if (has_status)
        put_line(end, status_line(screen), screen->is_paused ? A_BOLD : A_NORMAL);
    refresh();
}

static void sort_rows(struct screen *screen)
{
    free(screen->rows.items);
    screen->rows = sorted_rows(screen->watch, screen->order);
}

static void turn_to(struct screen *screen, enum page page)
{
    screen->page = screen->page == page ? PAGE_KERNELS : page;
    screen->first = 0;
}

static void obey(struct screen *screen, int key)
{
    static const char order_keys[] = "trlno"; /* as enum row_order */
    switch (key) {
    case 't':
    case 'r':
    case 'l':
    case 'n':
    case 'o':
        screen->order = strchr(order_keys, key) - order_keys;
        sort_rows(screen);
        turn_to(screen, PAGE_KERNELS);
        break;
    case 'c':
    case 'i':
        turn_to(screen, key == 'c' ? PAGE_COMPILES : PAGE_NOTES);
        break;
    case 'p':
    case ' ':
        screen->is_paused = !screen->is_paused;
        break;
    case 'j':
    case KEY_DOWN:
        screen->first++;
        break;
    case 'k':
    case KEY_UP:
        screen->first -= screen->first > 0;
        break;
    case KEY_NPAGE:
        screen->first += screen->room;
        break;
    case KEY_PPAGE:
        screen->first = minus(screen->first, screen->room);
        break;
    case 'g':
    case KEY_HOME:
        screen->first = 0;
        break;
    case 'G':
    case KEY_END:
        screen->first = screen->count;
        break;
    case CONTROL_L:
        clearok(stdscr, true);
        break;
    default:
        break;
    }
}

void screen_show(struct watch *watch, const struct top_options *options)
{
    struct screen screen = {.watch = watch, .order = options->order};
    sort_rows(&screen);
    for (int key = ERR; key != 'q' && key != 'Q' && key != TERMINAL_GONE;) {
        obey(&screen, key);
        if (!screen.is_paused && steady_now_ns() >= watch_next_due(watch, options->interval_ns)) {
            if (watch->is_over)
                watch_move_on(watch);
            watch_read(watch);
            sort_rows(&screen);
        }
        draw(&screen);
        uint64_t due_ns = watch_next_due(watch, options->interval_ns);
        key = terminal_key(screen.is_paused ? INT64_MAX : minus(due_ns, steady_now_ns()));
    }
    free(screen.rows.items);
}
