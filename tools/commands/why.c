/* Implements `kprof why`, which says what each process died of or is stuck in. */
#include "census/tables/why_tables.h"
#include "commands/commands.h"
#include "commands/query.h"
#include "formats/json.h"
#include "formats/print.h"

enum {
    OUTSTANDING_ROWS = 10
};

static void print_healthy(const struct census *census, enum format format)
{
    size_t running = 0;
    vector_each(process, &census->processes)
        running += (*process)->ended == ENDED_RUNNING;
    size_t exited = census->processes.count - running;
    char *line =
        running ? text_format("%s working", COUNTED(running, "process is", "processes are")) : NULL;
    if (exited)
        text_append(&line, ", and ", "%s with status 0",
                    COUNTED(exited, "process exited", "processes exited"));
    print_paragraph(stdout, format, "No fault, hang or lack of memory: %s.", line);
    free(line);
}

static bool has_first_lines(const struct last_state *last)
{
    vector_each(suspect, &last->suspects)
        vector_each(launch, &suspect->launches)
            if (launch->site.is_first_line)
                return true;
    return false;
}

static void print_kernels(const struct last_state *last, const struct view *view)
{
    print_table(&suspect_table, STRUCTS(last->suspects), view, stdout);
    if (has_first_lines(last))
        print_paragraph(start_paragraphs(stdout, view->format), view->format,
                        "A line with * is where that kernel and grid were first launched. "
                        "`--stacks python` records every launch's own line.");
}

static void print_suspects(const struct process *process, const struct view *view)
{
    const struct last_state *last = &process->last;
    size_t count = last->suspects.count;
    start_paragraphs(stdout, view->format);
    if (!count) {
        print_paragraph(
            stdout, view->format,
            "Every launch that kprof saw had finished. So the fault came from a memcpy, "
            "the hardware, another process, or a launch that was not recorded.");
        return;
    }
    if (count == 1 && !last->has_paused)
        print_paragraph(stdout, view->format,
                        "There is one suspect, the only kernel that no sync had seen finish:");
    else
        print_paragraph(stdout, view->format,
                        "The suspects are the %s that no sync had seen finish, in the order of "
                        "their last launches:",
                        COUNTED(count, "kernel", "kernels"));
    print_kernels(last, view);
    if (!process->dump.path && !last->dump_problem)
        print_paragraph(start_paragraphs(stdout, view->format), view->format,
                        "`kprof run --core` names the kernel, block and thread. It turns the error "
                        "into an abort.");
}

static void print_outstanding(const struct last_state *last, struct view view)
{
    if (!last->suspects.count)
        return;
    print_paragraph(start_paragraphs(stdout, view.format), view.format,
                    "No sync has seen %s finish. The oldest last launch is first:",
                    COUNTED(last->suspects.count, "kernel", "kernels"));
    print_kernels(last, &view);
}

static void print_stories(const struct census *census, struct view view, bool has_top)
{
    size_t printed = 0;
    vector_each(story, &census->stories) {
        const struct process *first = story->processes.items[0];
        if (printed++)
            start_paragraphs(stdout, view.format);
        print_paragraph(stdout, view.format, "%s", story->text);
        if (story->state == STATE_FAULTED && !first->last.culprit.kernel)
            print_suspects(first, &view);
        struct view brief = view;
        brief.top = has_top ? view.top : OUTSTANDING_ROWS;
        if (story->state >= STATE_BLOCKED)
            print_outstanding(&first->last, brief);
    }
    size_t healthy = 0;
    vector_each(process, &census->processes)
        healthy += (*process)->last.state == STATE_HEALTHY;
    if (!printed)
        print_healthy(census, view.format);
    else if (healthy)
        print_paragraph(start_paragraphs(stdout, view.format), view.format, "%s no trouble.",
                        COUNTED(healthy, "other process has", "other processes have"));
}

int command_why(int argc, char **argv)
{
    static const struct argp_child children[] = {{.argp = &query_format_options}, {0}};
    static const struct argp parser = {
        .args_doc = "[RUN...]",
        .doc = "Says what each process of a run died of, or is stuck in: a fault of a kernel, a "
               "lack of memory, a CUDA call that does not return, or a rank that is behind.",
        .children = children};
    struct query query = {.top = SIZE_MAX};
    int first = argc;
    argp_parse(&parser, argc, argv, 0, &first, &query);
    bool has_top = query.top != SIZE_MAX;
    query.top = has_top ? query.top : 0;
    query.options.skips_counts = query.options.keep_last_calls = true;

    struct census census;
    query_read_runs(&census, &query, argv + first, argc - first);
    struct view view = query_view(&query, &census);
    if (query.format == FORMAT_JSON)
        json_print_row(&why_table, &census, &view, JSON_INDENT(2), stdout);
    else if (query.format == FORMAT_CSV)
        print_table(&process_state_table, POINTERS(census.processes), &view, stdout);
    else
        print_stories(&census, view, has_top);
    if (query.format != FORMAT_JSON && !census.exact)
        print_notes(stdout, query.format, &census.notes);
    census_free(&census);
    query_free(&query);
    return 0;
}
