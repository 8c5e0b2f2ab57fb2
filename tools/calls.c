#include "calls.h"

#include "report.h"
#include "times.h"

static char *failures_text(const struct library_call *call)
{
    char *text = NULL;
    for (int nested = 0; nested < 2; nested++)
        vector_each(failure, &(nested ? &call->nested : &call->own)->failures) {
            text_join(&text, ", ", count_text(failure->count, FORMAT_TABLE));
            text_join(&text, " ", text_format("%s%s", nested ? "nested " : "", failure->status));
        }
    return text ? text : text_format("%s", "");
}

void print_calls(const struct census *census, const struct query *query, FILE *out)
{
    static const struct column columns[] = {{"CALLS", COLUMN_NUMBER},
                                            {"HOST TIME", COLUMN_NUMBER},
                                            {"LAUNCHES", COLUMN_NUMBER},
                                            {"NESTED", COLUMN_NUMBER},
                                            {"LIBRARY CALL", COLUMN_NAME},
                                            {"FAILED", COLUMN_WORD},
                                            {0}};
    enum format format = query->format;
    struct sheet sheet = {.columns = columns};
    size_t shown = 0;
    vector_each(call, &census->calls) {
        if (!query_has_room(query, shown))
            break;
        shown++;
        sheet_take(&sheet, count_text(call->own.count, format));
        sheet_take(&sheet, time_cell(call->own.host_ns, call->own.count, format));
        sheet_take(&sheet, count_unless_zero(call->own.launches, format));
        sheet_take(&sheet, count_unless_zero(call->nested.count, format));
        sheet_add(&sheet, call->name);
        sheet_take(&sheet, failures_text(call));
    }
    sheet_print(&sheet, out, format);
    print_rest(shown, census->calls.count, format, out);
}

static json_t *json_of_counts(const struct call_counts *counts)
{
    json_t *failures = json_object();
    vector_each(failure, &counts->failures)
        json_object_set_new(failures, failure->status, json_integer(NUMBER(failure->count)));
    return must(json_pack("{sI sI sI sI so}", "count", NUMBER(counts->count), "failed",
                          NUMBER(counts->failed), "host_ns", NUMBER(counts->host_ns), "launches",
                          NUMBER(counts->launches), "failures", failures));
}

json_t *with_calls(json_t *object, const struct census *census)
{
    json_t *calls = json_array();
    vector_each(call, &census->calls) {
        json_t *row = must(json_pack("{ss ss}", "name", call->name, "library", call->library));
        json_object_update_new(row, json_of_counts(&call->own));
        json_object_set_new(row, "nested", json_of_counts(&call->nested));
        json_array_append_new(calls, row);
    }
    json_object_set_new(object, "calls", calls);
    json_object_set_new(object, "call_libraries", json_of_texts(&census->call_libraries));
    return object;
}
