/* Writes what the page shows beyond the JSON report: launch sites, compiles, loads and ranks. */
#include "formats/html/details.h"

#include "census/load/words.h"
#include "census/tables/group_tables.h"
#include "census/tables/grouping.h"
#include "census/tables/kernel_tables.h"
#include "census/tables/memory_tables.h"

struct details {
    const struct census *census;
    json_t *places, *texts;
    struct index rows, place_numbers, text_numbers; /* positions, plus one */
};

/* json_pack's "o*" leaves out a key whose value is NULL. */
static json_t *position_or_nothing(uint64_t number)
{
    return number ? json_integer(NUMBER(number - 1)) : NULL;
}

static json_t *true_or_nothing(bool value)
{
    return value ? json_true() : NULL;
}

static json_t *json_of_bias(const struct gpu_time *time)
{
    return json_integer(NUMBER(gpu_time_error(&(struct gpu_time){.bias_ns = time->bias_ns})));
}

/* The page's rows are the report's kernels, and then its graphs. The report has each one's error.
 * To add errors up, the page also needs the part that is not chance. Returns that for each row. */
static json_t *number_rows(struct details *details)
{
    const struct census *census = details->census;
    const struct table *tables[] = {&kernel_table, &graph_table, NULL};
    json_t *biases = json_array();
    uint64_t count = 0;
    for (const struct table **table = tables; *table; table++) {
        vector_each(kernel, &census->kernels) {
            if (!(*table)->is_listed(*kernel, &(struct view){census, .format = FORMAT_JSON}))
                continue;
            SLOT(&details->rows, digest_of_pointer(*kernel))->number = ++count;
            if (gpu_time_error(&census->gpu))
                json_array_append_new(biases, json_of_bias(&(*kernel)->gpu));
        }
    }
    return biases;
}

static json_t *row_of(const struct details *details, const struct kernel *kernel)
{
    return position_or_nothing(index_number(&details->rows, digest_of_pointer(kernel)));
}

/* Returns the group's position in `places`, and adds it after its parent if it is new. */
static json_t *place_of(struct details *details, const struct group *group)
{
    if (!group || group->is_placeholder)
        return NULL;
    struct digest key = digest_of_pointer(group);
    if (!index_find(&details->place_numbers, key)) {
        json_t *parent = place_of(details, group->parent);
        json_array_append_new(details->places,
                              json_pack("{ss so* so*}", "name", group->name, "parent", parent,
                                        "framework", true_or_nothing(group->is_framework)));
        SLOT(&details->place_numbers, key)->number = json_array_size(details->places);
    }
    return position_or_nothing(index_number(&details->place_numbers, key));
}

/* Returns its position in `texts`. Every rank compiles the same sources with the same options. */
static json_t *text_of(struct details *details, const char *bytes)
{
    if (!bytes || !*bytes)
        return NULL;
    uint64_t *number = &SLOT(&details->text_numbers, digest_of_text(bytes))->number;
    if (!*number) {
        json_array_append_new(details->texts, json_take_text(text_valid(bytes)));
        *number = json_array_size(details->texts);
    }
    return position_or_nothing(*number);
}

/* A site is the launches of one kernel from one place, in all processes and threads. */
static json_t *json_of_site(struct details *details, const struct fact *fact)
{
    json_t *site = must(json_pack(
        "{so* sI so* so* so* so*}", "kernel", row_of(details, fact->kernel), "launches",
        NUMBER(fact->launches), "range", place_of(details, fact->keys[BY_RANGE]), "stack",
        place_of(details, fact->keys[BY_STACK]), "line", place_of(details, fact->keys[BY_LINE]),
        "call", place_of(details, fact->keys[BY_CALL])));
    if (fact->gpu.count || fact->gpu.total_ns)
        json_object_update_new(site, json_pack("{sI sI}", "timed_launches", NUMBER(fact->gpu.count),
                                               "gpu_ns", NUMBER(fact->gpu.total_ns)));
    if (gpu_time_error(&fact->gpu))
        json_object_update_new(site, json_pack("{sI so}", "gpu_error_ns",
                                               NUMBER(gpu_time_error(&fact->gpu)), "gpu_bias_ns",
                                               json_of_bias(&fact->gpu)));
    if (fact->gpu.idle_ns)
        json_object_set_new(site, "idle_ns", json_integer(NUMBER(fact->gpu.idle_ns)));
    return site;
}

static json_t *json_of_sites(struct details *details)
{
    json_t *list = json_array();
    vector_each(each, &details->census->facts) {
        const struct fact *fact = *each;
        if (index_find(&details->rows, digest_of_pointer(fact->kernel)) &&
            (fact->launches || fact->gpu.count || fact->gpu.total_ns || fact->gpu.idle_ns))
            json_array_append_new(list, json_of_site(details, fact));
    }
    return list;
}

/* `name` is used if none of the event's kernels was launched. */
static json_t *json_of_event(const struct details *details, const struct event *event,
                             const char *kind, const char *name)
{
    json_t *kernels = json_array();
    vector_each(kernel, &event->kernels) {
        json_t *row = row_of(details, *kernel);
        if (row)
            json_array_append_new(kernels, row);
    }
    if (event->kernels.count)
        name = event->kernels.items[0]->label;
    if (json_array_size(kernels))
        name = NULL;
    return must(json_pack("{ss sI sI sI so ss* ss* ss* so* so* so*}", "kind", kind, "at_ns",
                          NUMBER(event_since_start(details->census, event)), "ns",
                          NUMBER(event_total_ns(event)), "pid", NUMBER(event->process->record.pid),
                          "kernels", kernels, "name", name, "line", event->line, "phase",
                          event->phase, "failed", true_or_nothing(event->result), "late",
                          true_or_nothing(event->late), "count",
                          event->repeats ? json_integer(NUMBER(event_count(event))) : NULL));
}

static json_t *json_of_compile(struct details *details, const struct build *build)
{
    const char *source = NULL;
    json_t *options = json_array();
    vector_each(part, &build->parts) {
        if (part->role == TRACE_PART_SOURCE)
            source = part->text;
        if (part->role == TRACE_PART_OPTION && part->text && *part->text)
            json_array_append_new(options, text_of(details, part->text));
    }
    json_t *object =
        json_of_event(details, &build->event,
                      build->from_nvrtc || is_framework_compile(build) ? "compile" : "link",
                      is_link(build) ? compiler_name(build->compiler) : build->program);
    json_object_update_new(
        object,
        json_pack("{so so* so* so* so* so*}", "options", options, "source",
                  text_of(details, source), "log", text_of(details, build->log), "repeat",
                  true_or_nothing(build->repeat), "unused", true_or_nothing(build->unused),
                  "private", true_or_nothing(is_link(build) || !digest_is_known(build->source))));
    if (is_framework_compile(build))
        json_object_update_new(object,
                               json_pack("{ss ss*}", "compiler", compiler_name(build->compiler),
                                         "reason", build->reason));
    return object;
}

static json_t *json_of_events(struct details *details)
{
    const struct census *census = details->census;
    json_t *list = json_array();
    vector_each(build, &census->builds)
        if (event_is_shown(census, &(*build)->event, (*build)->program))
            json_array_append_new(list, json_of_compile(details, *build));
    vector_each(each, &census->loads) {
        const struct load *load = *each;
        const char *library = load->library;
        if (event_is_shown(census, &load->event, library))
            json_array_append_new(list, json_of_event(details, &load->event, "load",
                                                      library ? library : load->function));
    }
    return list;
}

/* The page shows these columns of each kernel without knowing them by name. */
static json_t *json_of_resource_columns(void)
{
    json_t *list = json_array();
    table_each(column, &kernel_table) {
        const char *unit = column->type == TYPE_BYTES      ? "bytes"
                           : column->type == TYPE_FRACTION ? "fraction"
                           : type_is_text(column->type)    ? "text"
                                                           : "count";
        if (column->merge == MERGE_SAME)
            json_array_append_new(list, json_pack("{ss ss ss}", "key", column->key, "title",
                                                  column->help, "unit", unit));
    }
    return list;
}

static json_t *json_of_memory(const struct census *census)
{
    enum memory_key key = usual_memory_key_of_run(census);
    /* The holders are those of the whole run. */
    holding_list groups =
        census->options.stretch.to_ns ? (holding_list){0} : holdings_of(census, key);
    json_t *rows = json_of_rows(&holding_table, STRUCTS(groups),
                                &(struct view){census, FORMAT_JSON, .top = 0});
    free(groups.items);
    return json_pack("{ss so}", "by", key == MEMORY_BY_LINE ? "line" : "library", "groups", rows);
}

void print_details_json(const struct census *census, FILE *out)
{
    struct details details = {census, .places = json_array(), .texts = json_array()};
    json_t *biases = number_rows(&details);
    bool asked_for_gpu_time = false;
    const char *command = NULL;
    vector_each(process, &census->processes) {
        asked_for_gpu_time |= (*process)->record.gpu_time || (*process)->was_sampled;
        command = command ? command : (*process)->run_command;
    }
    const char *filter = census->options.filter;
    json_print(
        must(json_pack(
            "{ss ss* sI so* sb sI sI so so so so so so so so so so}", "version", KPROF_VERSION,
            "command", command, "started_ms", NUMBER(census->started_ns / 1000000), "filter",
            filter ? json_take_text(text_valid(filter)) : NULL, "asked_for_gpu_time",
            asked_for_gpu_time, "reader_notes", NUMBER(census->notes.count), "gpus",
            NUMBER(census->time.gpus), "biases", biases, "history",
            json_of_history(census, &details.rows), "sites", json_of_sites(&details), "events",
            json_of_events(&details), "ranks",
            json_of_rows(&rank_table, POINTERS(census->ranks), &(struct view){.census = census}),
            "resource_columns", json_of_resource_columns(), "by_rank",
            json_of_rank_counts(census, &details.rows), "places", details.places, "texts",
            details.texts, "memory", json_of_memory(census))),
        out);
    index_free(&details.rows);
    index_free(&details.place_numbers);
    index_free(&details.text_numbers);
}
