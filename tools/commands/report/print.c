/* Prints the report of a census, in any format. */
#include "commands/report/print.h"

#include "census/findings/findings.h"
#include "census/load/words.h"
#include "census/tables/collective_tables.h"
#include "census/tables/group_tables.h"
#include "census/tables/host_tables.h"
#include "census/tables/kernel_tables.h"
#include "census/tables/why_tables.h"
#include "commands/report/ranks.h"
#include "formats/json.h"
#include "formats/print.h"

enum {
    LEADING_STORIES = 3
};

static void print_wall_time(const struct census *census, enum format format, FILE *out)
{
    const struct wall_time *time = &census->time;
    struct stretch stretch = census->options.stretch;
    char *line = NULL;
    if (stretch.to_ns) {
        line = text_format("The %s from", DURATION_TEXT(stretch.to_ns - stretch.from_ns));
        text_join(&line, " ", local_time_text(stretch.from_ns, true));
    }
    if (time->busy_ns != COUNT_UNKNOWN)
        text_append(&line, ": ", "%s of wall time%s, %s busy %s%s and idle for %s",
                    DURATION_TEXT(time->wall_ns), stretch.to_ns ? "" : " since the first launch",
                    time->gpus > 1 ? COUNTED(time->gpus, "GPU", "GPUs") : "GPU",
                    SHARE_TEXT(fraction_of(time->busy_ns, time->wall_ns)),
                    time->gpus > 1 ? " on average" : "", DURATION_TEXT(time->idle_ns));
    if (line)
        print_and_free(out, format, line);
}

static void print_launch_totals(const struct census *census, enum format format, FILE *out)
{
    const struct totals *totals = &census->totals;
    char *line = totals->launches
                     ? text_format("%s%s of %s", census->exact ? "" : "At least ",
                                   COUNTED(totals->launches, "launch", "launches"),
                                   COUNTED(totals->kernels, "kernel", "kernels"))
                     : text_format("No kernel launches%s", census->exact ? "" : " were recorded");
    text_append(&line, " ", "in %s", COUNTED(census->processes.count, "process", "processes"));
    if (totals->graph_launches)
        text_append(&line, " ", "(%s from %s)", COUNT_TEXT(totals->from_graphs),
                    COUNTED(totals->graph_launches, "graph launch", "graph launches"));
    if (census->gpu.count)
        text_append(&line, census->gpu.count < totals->launches ? ", over " : ", ",
                    "%s of GPU time", DURATION_TEXT(census->gpu.total_ns));
    if (gpu_time_error(&census->gpu))
        text_append(&line, " ", "(+/- %s, from %s)", DURATION_TEXT(gpu_time_error(&census->gpu)),
                    COUNTED(census->gpu.samples, "sample", "samples"));
    print_and_free(out, format, line);

    char *apart = NULL;
    if (totals->captured)
        text_append(&apart, ", ", "%s",
                    COUNTED(totals->captured, "captured into a graph", "captured into graphs"));
    if (totals->failed_launches)
        text_append(&apart, ", ", "%s",
                    COUNTED(totals->failed_launches, "failed launch", "failed launches"));
    if (apart)
        print_paragraph(out, format, "Not counted: %s", apart);
    free(apart);
}

/* Appends the time and the failures of what the line has just counted. */
static void add_time(char **line, uint64_t count, uint64_t ns, uint64_t failed)
{
    if (failed)
        text_append(line, " ", "(%s, %s failed)", DURATION_TEXT(ns), COUNT_TEXT(failed));
    else if (count)
        text_append(line, " ", "(%s)", DURATION_TEXT(ns));
}

void print_code_totals(const struct totals *totals, enum format format, FILE *out)
{
    char *line = NULL;
    if (totals->framework_compiles)
        line = text_format(
            "%s", COUNTED(totals->framework_compiles, "framework compile", "framework compiles"));
    add_time(&line, totals->framework_compiles, totals->framework_compile_ns, 0);
    text_append(&line, ", ", "%s", COUNTED(totals->compiles, "NVRTC compile", "NVRTC compiles"));
    add_time(&line, totals->compiles, totals->compile_ns, totals->failed_compiles);
    if (totals->links)
        text_append(&line, ", ", "%s", COUNTED(totals->links, "link", "links"));
    add_time(&line, totals->links, totals->link_ns, 0);
    text_append(&line, ", ", "%s", COUNTED(totals->loads, "load", "loads"));
    add_time(&line, totals->loads, totals->load_ns, totals->failed_loads);
    if (totals->ptx_loads)
        text_append(&line, " with ", "%s by the driver",
                    COUNTED(totals->ptx_loads, "PTX compile", "PTX compiles"));
    add_time(&line, totals->ptx_loads, totals->ptx_load_ns, 0);
    if (totals->unloads)
        text_append(&line, ", ", "%s", COUNTED(totals->unloads, "unload", "unloads"));
    print_and_free(out, format, line);
}

void print_run_totals(const struct census *census, enum format format, FILE *out)
{
    print_wall_time(census, format, out);
    print_launch_totals(census, format, out);
    print_code_totals(&census->totals, format, out);
}

void print_memory_totals(const struct census *census, enum format format, FILE *out)
{
    const struct memory_totals *memory = &census->memory;
    bool is_running = census_has_ending(census, ENDED_RUNNING);
    char *line =
        text_format("Device memory: %s at the peak, %s live %s.", BYTES_TEXT(memory->peak_bytes),
                    BYTES_TEXT(memory->live_bytes), is_running ? "now" : "at the end");
    if (memory->pinned_peak_bytes)
        text_append(&line, " ", "Pinned memory: %s at the peak, %s live.",
                    BYTES_TEXT(memory->pinned_peak_bytes), BYTES_TEXT(memory->pinned_live_bytes));
    print_and_free(out, format, line);
}

static void print_stories(const struct census *census, enum format format, FILE *out)
{
    size_t count = 0;
    out = format == FORMAT_CSV ? stderr : out;
    vector_each(story, &census->stories)
        if (story_is_urgent(story) && count++ < LEADING_STORIES)
            print_paragraph(out, format, "%s", story->text);
    if (count) {
        print_paragraph(out, format, "`kprof why` says more.");
        fputc('\n', out);
    }
}

void print_finding_list(const finding_list *findings, enum format format, FILE *out)
{
    if (findings->count)
        out = start_paragraphs(out, format);
    vector_each(finding, findings) {
        char *text = text_format("Finding: %s.", finding->evidence);
        if (finding->ns != COUNT_UNKNOWN)
            text_append(&text, " ", "At stake: %s%s%s", finding->is_measured ? "" : "perhaps ",
                        DURATION_TEXT(finding->ns), isnan(finding->share) ? "." : ",");
        if (!isnan(finding->share))
            text_append(&text, " ", "%s of the run's %s.", SHARE_TEXT(finding->share),
                        DURATION_TEXT((uint64_t)((double)finding->ns / finding->share)));
        if (finding->place)
            text_append(&text, " ", "Where: %s.", finding->place);
        text_append(&text, " ", "%s.", finding->advice);
        print_and_free(out, format, text);
    }
}

void print_report(const struct census *census, const struct query *query, FILE *out)
{
    enum format format = query->format;
    if (format == FORMAT_JSON) {
        json_print_report(census, query->top, out);
        return;
    }
    /* CSV is the main table alone. */
    struct view view = query_view(query, census);
    bool is_whole = is_for_people(&view);
    print_stories(census, format, out);
    if (is_whole)
        print_run_totals(census, format, out);
    else if (!census->totals.launches || census->totals.failed_launches)
        print_launch_totals(census, format, stderr);
    if (census->options.by)
        print_table(&group_table, POINTERS(census->groups), &view, out);
    else
        print_table(&kernel_table, POINTERS(census->kernels), &view, out);
    if (census->options.by == DIMENSION(RANK))
        print_rank_differences(census, format, out);
    if (is_whole) {
        print_table(&mark_table, POINTERS(census->marks), &view, out);
        print_table(&failed_launch_table, STRUCTS(census->failed_launches), &view, out);
    }
    /* A filter picks kernels, and the rest is not about any one kernel. */
    is_whole &= !census->options.filter;
    if (is_whole) {
        print_table(&call_table, STRUCTS(census->calls), &view, out);
        print_table(&operation_table, ARRAY(census->operations), &view, out);
        print_table(&gpu_memcpy_table, ARRAY(census->gpu_memcpys), &view, out);
        print_table(&collective_table, STRUCTS(census->collectives.totals), &view, out);
        if (census->memory.peak_bytes && census->memory.peak_bytes != COUNT_UNKNOWN)
            print_memory_totals(census, format, start_paragraphs(out, format));
    }
    print_notes(out, format, &census->notes);
    finding_list findings = is_whole ? findings_of(census) : (finding_list){0};
    print_finding_list(&findings, format, out);
    findings_free(&findings);
}
