#include "times.h"

#include "census/findings.h"
#include "sheet.h"

char *time_cell(uint64_t ns, bool is_measured, enum format format)
{
    if (!is_measured)
        return text_format("%s", "");
    return format == FORMAT_CSV ? count_text(ns, format) : duration_text(ns);
}

char *gpu_total_cell(const struct gpu_time *gpu, uint64_t launches, enum format format)
{
    char *text =
        gpu->count && gpu->count < launches && format != FORMAT_CSV ? text_format(">") : NULL;
    text_join(&text, "", time_cell(gpu->total_ns, gpu->count, format));
    return text;
}

void print_operations(const struct census *census, enum format format, FILE *out)
{
    static const struct column columns[] = {{"CALLS", COLUMN_NUMBER},
                                            {"BYTES", COLUMN_NUMBER},
                                            {"HOST TIME", COLUMN_NUMBER},
                                            {"OPERATION", COLUMN_WORD},
                                            {0}};
    struct sheet sheet = {.columns = columns};
    for (enum trace_operation_kind kind = 0; kind < TRACE_OPERATION_KINDS; kind++) {
        const struct amounts *amounts = &census->operations[kind];
        if (!amounts->count)
            continue;
        sheet_take(&sheet, count_text(amounts->count, format));
        sheet_take(&sheet, work_has_bytes(operation_class(kind)) ? bytes_text(amounts->bytes)
                                                                 : text_format("%s", ""));
        sheet_take(&sheet, duration_text(amounts->host_ns));
        sheet_take(&sheet, text_format("%s (%s)", operation_name(kind), operation_detail(kind)));
    }
    sheet_print(&sheet, out, format);
}

void print_findings(const struct census *census, enum format format, FILE *out)
{
    finding_list findings = findings_of(census);
    if (findings.count)
        fputc('\n', out);
    vector_each(finding, &findings) {
        char *text = text_format("Finding: %s.", finding->evidence);
        if (finding->place)
            text_join(&text, " ", text_format("Where: %s.", finding->place));
        text_join(&text, " ", text_format("%s.", finding->advice));
        print_paragraph(out, format, text);
    }
    findings_free(&findings);
}

static json_t *number_if(bool is_measured, uint64_t number)
{
    return is_measured ? json_integer(NUMBER(number)) : json_null();
}

json_t *with_gpu_time(json_t *object, const struct gpu_time *gpu)
{
    json_object_set_new_nocheck(object, "gpu_ns", number_if(gpu->count, gpu->total_ns));
    json_object_set_new_nocheck(object, "gpu_mean_ns", number_if(gpu->count, gpu_mean_ns(gpu)));
    json_object_set_new_nocheck(object, "gpu_min_ns", number_if(gpu->count, gpu->min_ns));
    json_object_set_new_nocheck(object, "gpu_max_ns", number_if(gpu->count, gpu->max_ns));
    json_object_set_new_nocheck(object, "timed_launches", json_integer(NUMBER(gpu->count)));
    return object;
}

static json_t *with_amounts(json_t *object, const struct amounts *amounts, enum work_class class)
{
    json_object_update_new(object, json_pack("{sI so sI}", "count", NUMBER(amounts->count), "bytes",
                                             number_if(work_has_bytes(class), amounts->bytes),
                                             "host_ns", NUMBER(amounts->host_ns)));
    return object;
}

json_t *with_work(json_t *object, const struct amounts *work)
{
    for (enum work_class class = 0; class < WORK_CLASSES; class ++)
        json_object_set_new(object, work_class_name(class),
                            work ? with_amounts(json_object(), &work[class], class) : json_null());
    return object;
}

json_t *with_total_times(json_t *object, const struct census *census)
{
    struct amounts work[WORK_CLASSES] = {0};
    for (enum trace_operation_kind kind = 0; kind < TRACE_OPERATION_KINDS; kind++)
        amounts_merge(&work[operation_class(kind)], &census->operations[kind]);
    return with_work(with_gpu_time(object, &census->gpu), work);
}

json_t *with_run_times(json_t *object, const struct census *census)
{
    json_t *operations = json_array();
    for (enum trace_operation_kind kind = 0; kind < TRACE_OPERATION_KINDS; kind++) {
        const struct amounts *amounts = &census->operations[kind];
        if (amounts->count)
            json_array_append_new(operations,
                                  with_amounts(json_pack("{ss ss}", "kind", operation_name(kind),
                                                         "detail", operation_detail(kind)),
                                               amounts, operation_class(kind)));
    }

    finding_list findings = findings_of(census);
    json_t *list = json_array();
    vector_each(finding, &findings)
        json_array_append_new(list, json_pack("{ss ss ss? ss}", "kind", finding->kind, "evidence",
                                              finding->evidence, "place", finding->place, "advice",
                                              finding->advice));
    findings_free(&findings);

    json_t *check = census->gpu.count || census->unfinished || census->cupti_missing
                        ? json_pack("{sI sI}", "only_cupti", NUMBER(census->cupti_extra),
                                    "only_kprof", NUMBER(census->cupti_missing))
                        : json_null();
    json_object_update_new(object, json_pack("{so so so}", "operations", operations, "cross_check",
                                             check, "findings", list));
    return object;
}
