/* Exports the web page: its fixed text around two JSON documents, the report and its details. */
#include "formats/export.h"
#include "formats/html/details.h"

/* Made by bundle.py. */
extern const char page_before_data[], page_after_data[];

struct embedding {
    FILE *out;
    bool in_string, after_backslash;
};

/* "<" is escaped, so that no text can end the element. White space would be a third of the page. */
static ssize_t write_embedded(void *cookie, const char *json, size_t size)
{
    struct embedding *embedding = cookie;
    for (const char *at = json; at < json + size; at++) {
        embedding->in_string ^= *at == '"' && !embedding->after_backslash;
        embedding->after_backslash = *at == '\\' && !embedding->after_backslash;
        if (*at == '<')
            fputs("\\u003c", embedding->out);
        else if (embedding->in_string || *at > ' ')
            putc_unlocked(*at, embedding->out);
    }
    return (ssize_t)size;
}

static void embed(const struct export *export, const char *id,
                  void (*print)(const struct census *census, FILE *out))
{
    fprintf(export->out, "<script type=\"application/json\" id=\"%s\">\n", id);
    struct embedding embedding = {.out = export->out};
    FILE *json =
        must(fopencookie(&embedding, "w", (cookie_io_functions_t){.write = write_embedded}));
    print(export->census, json);
    fclose(json);
    fputs("\n</script>\n", export->out);
}

static void print_whole_report(const struct census *census, FILE *out)
{
    json_print_report(census, 0, out);
}

const char *export_html(const struct export *export)
{
    fputs(page_before_data, export->out);
    embed(export, "report", print_whole_report);
    embed(export, "details", print_details_json);
    fputs(page_after_data, export->out);
    return NULL;
}
