/* kprof report */
#include "report.h"

#include "calls.h"
#include "commands/commands.h"
#include "groups.h"
#include "ranks.h"
#include "times.h"

/* Appends " (a, b)", and takes over `details`, which may be NULL. */
static char *with_details(char *text, char *details)
{
    if (details)
        text_join(&text, " ", text_format("(%s)", details));
    free(details);
    return text;
}

static void print_launch_totals(const struct census *census, enum format format, FILE *out)
{
    const struct totals *totals = &census->totals;
    char *line = NULL;
    if (totals->launches) {
        line = census->exact ? NULL : text_format("At least");
        text_join(&line, " ", counted(totals->launches, "launch", "launches"));
        text_join(&line, " of ", counted(totals->kernels, "kernel", "kernels"));
    } else {
        line = text_format("No kernel launches%s", census->exact ? "" : " were recorded");
    }
    text_join(&line, " in ", counted(census->processes.count, "process", "processes"));

    char *details = NULL;
    if (totals->graph_launches) {
        details = count_text(totals->from_graphs, format);
        text_join(&details, " from ",
                  counted(totals->graph_launches, "graph launch", "graph launches"));
    }
    line = with_details(line, details);
    if (census->gpu.count) {
        text_join(&line, census->gpu.count < totals->launches ? ", over " : ", ",
                  duration_text(census->gpu.total_ns));
        text_join(&line, " ", text_format("of GPU time"));
    }
    print_paragraph(out, format, line);

    char *apart = NULL;
    if (totals->captured)
        apart = counted(totals->captured, "captured into a graph", "captured into graphs");
    if (totals->refused)
        text_join(&apart, ", ", counted(totals->refused, "refused", "refused"));
    if (apart)
        print_paragraph(out, format, text_format("Not counted: %s", apart));
    free(apart);
}

static char *timed(uint64_t count, const char *one, const char *many, uint64_t ns, uint64_t failed)
{
    char *details = count || failed ? duration_text(ns) : NULL;
    if (failed)
        text_join(&details, ", ", counted(failed, "failed", "failed"));
    return with_details(counted(count, one, many), details);
}

void print_code_totals(const struct totals *totals, enum format format, FILE *out)
{
    char *line = timed(totals->compiles, "NVRTC compile", "NVRTC compiles", totals->compile_ns,
                       totals->failed_compiles);
    if (totals->links)
        text_join(&line, ", ", timed(totals->links, "link", "links", totals->link_ns, 0));
    text_join(&line, ", ",
              timed(totals->loads, "load", "loads", totals->load_ns, totals->failed_loads));
    if (totals->ptx_loads)
        text_join(&line, " with ",
                  timed(totals->ptx_loads, "PTX compile by the driver",
                        "PTX compiles by the driver", totals->ptx_load_ns, 0));
    if (totals->unloads)
        text_join(&line, ", ", counted(totals->unloads, "unload", "unloads"));
    print_paragraph(out, format, line);
}

void print_rest(size_t shown, size_t all, enum format format, FILE *out)
{
    if (shown == all || format == FORMAT_CSV)
        return;
    if (format == FORMAT_MARKDOWN)
        fputc('\n', out);
    char *rest = counted(all - shown, "more row", "more rows");
    print_paragraph(out, format, text_format("... and %s; --top 0 shows all", rest));
    free(rest);
}

static char *usual_shape(const struct kernel *kernel, enum format format)
{
    char *text = shape_text(kernel->shapes.count ? &kernel->shapes.items[0].shape : NULL);
    if (kernel->shapes.count > 1 && format != FORMAT_CSV)
        text_join(&text, " ", text_format("+%zu", kernel->shapes.count - 1));
    return text;
}

/* With `whole`, the kernel's share of that follows its total. */
static void add_gpu_cells(struct sheet *sheet, const struct kernel *kernel,
                          const struct gpu_time *whole, enum format format)
{
    const struct gpu_time *gpu = &kernel->gpu;
    sheet_take(sheet, gpu_total_cell(gpu, kernel->launches, format));
    if (whole)
        sheet_take(sheet, gpu->count ? share_text(gpu->total_ns, whole->total_ns, format)
                                     : text_format("%s", ""));
    sheet_take(sheet, time_cell(gpu_mean_ns(gpu), gpu->count, format));
    sheet_take(sheet, time_cell(gpu->min_ns, gpu->count, format));
    sheet_take(sheet, time_cell(gpu->max_ns, gpu->count, format));
}

static const struct column counted_columns[] = {
    {"LAUNCHES", COLUMN_NUMBER}, {"SHARE", COLUMN_NUMBER},      {"KERNEL", COLUMN_NAME},
    {"ORIGIN", COLUMN_WORD},     {"GRID / BLOCK", COLUMN_WORD}, {0}};
static const struct column timed_columns[] = {
    {"GPU TIME", COLUMN_NUMBER}, {"SHARE", COLUMN_NUMBER}, {"MEAN", COLUMN_NUMBER},
    {"MIN", COLUMN_DETAIL},      {"MAX", COLUMN_DETAIL},   {"LAUNCHES", COLUMN_NUMBER},
    {"KERNEL", COLUMN_NAME},     {"ORIGIN", COLUMN_WORD},  {0}};
static const struct column csv_columns[] = {
    {"launches", COLUMN_NUMBER},    {"share", COLUMN_NUMBER},
    {"label", COLUMN_NAME},         {"origin", COLUMN_WORD},
    {"shape", COLUMN_WORD},         {"built", COLUMN_WORD},
    {"library", COLUMN_WORD},       {"variants", COLUMN_NUMBER},
    {"from_graphs", COLUMN_NUMBER}, {"symbol", COLUMN_NAME},
    {"name", COLUMN_NAME},          {"gpu_ns", COLUMN_NUMBER},
    {"gpu_mean_ns", COLUMN_NUMBER}, {"gpu_min_ns", COLUMN_NUMBER},
    {"gpu_max_ns", COLUMN_NUMBER},  {0}};

static void add_kernel(struct sheet *sheet, const struct census *census,
                       const struct kernel *kernel, enum format format)
{
    bool timed = sheet->columns == timed_columns;
    if (timed)
        add_gpu_cells(sheet, kernel, &census->gpu, format);
    sheet_take(sheet, count_text(kernel->launches, format));
    if (!timed)
        sheet_take(sheet, share_text(kernel->launches, census->totals.launches, format));
    sheet_add(sheet, kernel->label);
    sheet_add(sheet, kernel->origin);
    if (!timed)
        sheet_take(sheet, usual_shape(kernel, format));
    if (format != FORMAT_CSV)
        return;
    sheet_add(sheet, built_name(kernel->built));
    sheet_add(sheet, kernel->library);
    sheet_take(sheet, count_text(kernel->variants, format));
    sheet_take(sheet, count_text(kernel->from_graphs, format));
    sheet_add(sheet, kernel->symbol);
    sheet_take(sheet, kernel_full_name(kernel));
    add_gpu_cells(sheet, kernel, NULL, format);
}

static void print_kernels(const struct census *census, const struct query *query, FILE *out)
{
    enum format format = query->format;
    struct sheet sheet = {.columns = format == FORMAT_CSV ? csv_columns
                                     : census->gpu.count  ? timed_columns
                                                          : counted_columns};
    size_t shown = 0;
    size_t all = 0;
    vector_each(each, &census->kernels) {
        struct kernel *kernel = *each;
        if ((kernel->launches || kernel->gpu.count) && census_shows(census, kernel) &&
            query_has_room(query, all++)) {
            add_kernel(&sheet, census, kernel, format);
            shown++;
        }
    }
    sheet_print(&sheet, out, format);
    print_rest(shown, all, format, out);
}

static void print_refusals(const struct census *census, enum format format, FILE *out)
{
    static const struct column columns[] = {
        {"REFUSED", COLUMN_NUMBER}, {"KERNEL", COLUMN_NAME}, {"ERROR", COLUMN_NAME}, {0}};
    struct sheet sheet = {.columns = columns};
    vector_each(refusal, &census->refusals) {
        if (!census_shows(census, refusal->kernel))
            continue;
        sheet_take(&sheet, count_text(refusal->count, format));
        sheet_add(&sheet, refusal_label(refusal));
        sheet_take(&sheet, error_name(refusal->code, refusal->flags & TRACE_REFUSED_BY_RUNTIME));
    }
    sheet_print(&sheet, out, format);
}

void print_report(const struct census *census, const struct query *query, FILE *out)
{
    enum format format = query->format;
    if (format == FORMAT_JSON) {
        print_report_json(census, query, out);
        return;
    }
    /* CSV is one table, so the rest goes beside it. */
    if (format != FORMAT_CSV) {
        print_launch_totals(census, format, out);
        print_code_totals(&census->totals, format, out);
    } else if (!census->totals.launches || census->totals.refused) {
        print_launch_totals(census, format, stderr);
    }
    (query->options.by == BY_NOTHING ? print_kernels : print_groups)(census, query, out);
    if (query->options.by == BY_RANK)
        print_rank_differences(census, format, out);
    if (format != FORMAT_CSV) {
        print_refusals(census, format, out);
        if (!census->options.filter) {
            print_calls(census, query, out);
            print_operations(census, format, out);
        }
    }
    print_notes(out, format, census);
    if (format != FORMAT_CSV && !census->options.filter)
        print_findings(census, format, out);
}

static error_t parse_option(int key, char *argument, struct argp_state *state)
{
    (void)argument;
    if (key != ARGP_KEY_INIT)
        return ARGP_ERR_UNKNOWN;
    state->child_inputs[0] = state->child_inputs[1] = state->child_inputs[2] = state->input;
    return 0;
}

int command_report(int argc, char **argv)
{
    static const struct argp_child children[] = {{.argp = &query_output_options},
                                                 {.argp = &query_grouping_options},
                                                 {.argp = &query_since_option},
                                                 {0}};
    static const struct argp parser = {
        .parser = parse_option,
        .args_doc = "[RUN...]",
        .doc = "Prints the census of runs or single traces, finished or running; by default of the "
               "newest run in ./" RUN_PARENT_FOLDER ".",
        .children = children};
    struct query query = {0};
    int first = argc;
    argp_parse(&parser, argc, argv, 0, &first, &query);

    query.options.merge_loads = true;
    struct census census;
    query_read_runs(&census, &query, argv + first, argc - first);
    print_report(&census, &query, stdout);
    census_free(&census);
    query_free(&query);
    return 0;
}
