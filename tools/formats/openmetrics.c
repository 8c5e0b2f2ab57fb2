/* Exports OpenMetrics text: a gauge for each column that declares a metric.
 * Prometheus's older text format accepts it too, which textfile collectors need. */
#include "census/tables/host_tables.h"
#include "census/tables/kernel_tables.h"
#include "census/tables/report_table.h"
#include "formats/export.h"

#include <inttypes.h>

static void put_label(FILE *out, char before, const char *name, const char *value)
{
    char *text = text_printable(value);
    fprintf(out, "%c%s=\"", before, name);
    for (const char *at = text; *at; at++) {
        if (*at == '"' || *at == '\\')
            fputc('\\', out);
        fputc(*at, out);
    }
    fputc('"', out);
    free(text);
}

static void put_sample(const struct export *export, const struct table *table,
                       const struct column *column, const column_list *labels, const void *row,
                       const struct view *view)
{
    FILE *out = export->out;
    struct value value = table_value(table, column, row, view);
    if (!value.is_known)
        return;
    fprintf(out, "kprof_%s", column->metric);
    vector_each(label, labels)
        put_label(out, label == labels->items ? '{' : ',', label->name,
                  table_value(table, label->column, row, view).text);
    if (*export->run_label)
        put_label(out, labels->count ? ',' : '{', "run", export->run_label);
    fputs(labels->count || *export->run_label ? "} " : " ", out);
    if (value.type == TYPE_NS)
        fprintf(out, "%" PRId64 ".%09" PRId64 "\n", value.number / 1000000000,
                value.number % 1000000000);
    else if (type_is_real(value.type))
        fprintf(out, "%g\n", value.real);
    else
        fprintf(out, "%" PRId64 "\n", value.number);
}

/* They are gauges because the two formats name a counter's samples differently. */
static void put_table(const struct export *export, const struct table *table, struct value list)
{
    struct view view = {.census = export->census, .format = FORMAT_METRICS};
    column_list labels = layout_columns(table, table->metric_labels, &view);
    row_list rows = table_rows(table, list, &view, NULL);
    table_each(column, table) {
        if (!column->metric)
            continue;
        /* A counter is declared even with no samples. What was not measured is left out. */
        bool is_declared = column->merge == MERGE_SUM || column->merge == MERGE_ROUNDED_SUM;
        for (size_t i = 0; !is_declared && i < rows.count; i++)
            is_declared = table_value(table, column, rows.items[i], &view).is_known;
        if (is_declared)
            fprintf(export->out, "# HELP kprof_%s %s\n# TYPE kprof_%s gauge\n", column->metric,
                    column->help, column->metric);
        vector_each(row, &rows)
            put_sample(export, table, column, &labels, *row, &view);
    }
    free((void *)rows.items);
    free(labels.items);
}

const char *export_openmetrics(const struct export *export)
{
    const struct census *census = export->census;
    put_table(export, &report_table, ONE_ROW(census));
    put_table(export, &totals_table, ONE_ROW(census));
    put_table(export, &kernel_table, POINTERS(census->kernels));
    put_table(export, &graph_table, POINTERS(census->kernels));
    if (!census->options.filter) {
        if (census->calls.count)
            put_table(export, &call_table, STRUCTS(census->calls));
        put_table(export, &operation_table, ARRAY(census->operations));
    }
    fputs("# EOF\n", export->out);
    return NULL;
}
