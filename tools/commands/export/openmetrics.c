/* OpenMetrics text that Prometheus's older text format also accepts, as textfile collectors need.
 */
#include "export.h"

#include <inttypes.h>

/* Gauges, since the two formats name a counter's samples differently, and each run starts anew. */
static void put_family(FILE *out, const char *name, const char *help)
{
    fprintf(out, "# HELP kprof_%s %s\n# TYPE kprof_%s gauge\n", name, help, name);
}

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

static void put_value(FILE *out, uint64_t value, bool is_ns)
{
    if (is_ns)
        fprintf(out, " %" PRIu64 ".%09" PRIu64 "\n", value / 1000000000, value % 1000000000);
    else
        fprintf(out, " %" PRIu64 "\n", value);
}

static void put_total(FILE *out, const char *name, const char *help, uint64_t value, bool is_ns)
{
    put_family(out, name, help);
    fprintf(out, "kprof_%s", name);
    put_value(out, value, is_ns);
}

static void put_kernels(FILE *out, const struct census *census, bool times)
{
    const char *name = times ? "kernel_gpu_seconds" : "kernel_launches";
    put_family(out, name, times ? "Time of each kernel on the GPU." : "Launches of each kernel.");
    vector_each(each, &census->kernels) {
        struct kernel *kernel = *each;
        if (!(times ? kernel->gpu.count : kernel->launches) || !census_shows(census, kernel))
            continue;
        fprintf(out, "kprof_%s", name);
        put_label(out, '{', "kernel", kernel->label);
        put_label(out, ',', "origin", kernel->origin);
        put_label(out, ',', "built", built_name(kernel->built));
        fputc('}', out);
        put_value(out, times ? kernel->gpu.total_ns : kernel->launches, times);
    }
}

static void put_operations(FILE *out, const struct census *census)
{
    static const char *const families[][2] = {
        {"operations", "Copies, memsets, allocations, frees and waits."},
        {"operation_bytes", "Bytes copied, set or allocated."},
        {"operation_host_seconds", "Time that the host spent in these calls."}};
    for (size_t family = 0; family < 3; family++) {
        put_family(out, families[family][0], families[family][1]);
        for (enum trace_operation_kind kind = 0; kind < TRACE_OPERATION_KINDS; kind++) {
            const struct amounts *amounts = &census->operations[kind];
            if (!amounts->count || (family == 1 && !work_has_bytes(operation_class(kind))))
                continue;
            fprintf(out, "kprof_%s", families[family][0]);
            put_label(out, '{', "kind", operation_name(kind));
            put_label(out, ',', "detail", operation_detail(kind));
            fputc('}', out);
            put_value(out, (uint64_t[]){amounts->count, amounts->bytes, amounts->host_ns}[family],
                      family == 2);
        }
    }
}

static void put_calls(FILE *out, const struct census *census)
{
    static const char *const families[][2] = {
        {"calls", "The program's own calls into wrapped libraries."},
        {"failed_calls", "Those that returned an error."},
        {"call_host_seconds", "Time that the host spent in them."}};
    for (size_t family = 0; census->calls.count && family < 3; family++) {
        put_family(out, families[family][0], families[family][1]);
        vector_each(call, &census->calls) {
            if (!call->own.count)
                continue;
            fprintf(out, "kprof_%s", families[family][0]);
            put_label(out, '{', "library", call->library);
            put_label(out, ',', "function", call->name);
            fputc('}', out);
            put_value(out,
                      (uint64_t[]){call->own.count, call->own.failed, call->own.host_ns}[family],
                      family == 2);
        }
    }
}

const char *export_openmetrics(const struct export *export)
{
    FILE *out = export->out;
    const struct census *census = export->census;
    const struct totals *totals = &census->totals;
    put_total(out, "exact", "1 unless some count is a lower bound.", census->exact, false);
    put_total(out, "processes", "Processes with a trace.", census->processes.count, false);
    put_total(out, "launches", "Kernel launches, graph replays included.", totals->launches, false);
    put_total(out, "kernels", "Different kernels that were launched.", totals->kernels, false);
    put_total(out, "graph_launches", "Graph replays.", totals->graph_launches, false);
    put_total(out, "refused_launches", "Launches that were refused.", totals->refused, false);
    put_total(out, "compiles", "NVRTC compiles.", totals->compiles, false);
    put_total(out, "compile_host_seconds", "Time in NVRTC compiles.", totals->compile_ns, true);
    put_total(out, "loads", "Module and library loads.", totals->loads, false);
    put_total(out, "load_host_seconds", "Time in loads.", totals->load_ns, true);
    put_kernels(out, census, false);
    if (census->gpu.count) {
        put_total(out, "gpu_seconds", "Time of all kernels on the GPU.", census->gpu.total_ns,
                  true);
        put_kernels(out, census, true);
    }
    if (!census->options.filter) {
        put_calls(out, census);
        put_operations(out, census);
    }
    fputs("# EOF\n", out);
    return NULL;
}
