/* Reads a saved JSON report back into a census, as far as `kprof diff` needs one. */
#include "formats/saved.h"

#include "base/complain.h"
#include "census/load/words.h"
#include "census/tables/dimensions.h"
#include "census/tables/kernel_tables.h"
#include "census/tables/report_table.h"
#include "formats/saved_rows.h"

#include <inttypes.h>
#include <sys/stat.h>

bool is_saved_report(const char *path)
{
    struct stat status;
    const char *suffix = strrchr(path, '.');
    if (stat(path, &status) != 0 || S_ISDIR(status.st_mode) ||
        (suffix && strcmp(suffix, TRACE_SUFFIX) == 0))
        return false;
    /* A pipe can be read only once, and a trace is never one. */
    FILE *file = S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!file)
        return true;
    char magic[sizeof TRACE_MAGIC - 1];
    bool is_trace =
        fread(magic, sizeof magic, 1, file) == 1 && memcmp(magic, TRACE_MAGIC, sizeof magic) == 0;
    fclose(file);
    return !is_trace;
}

static const char *kept_text(struct census *census, const struct json_file *file,
                             const json_t *object, const char *key, enum need need)
{
    return text_pool_add(&census->texts, json_file_text(file, object, key, need));
}

static struct kernel *saved_kernel(struct census *census, const char *symbol)
{
    struct kernel *kernel = census_kernel(census, text_pool_add(&census->texts, symbol));
    if (!kernel->label) {
        kernel->label = must(strdup(""));
        kernel->origin = "";
    }
    return kernel;
}

static const char *listed_text(const struct json_file *file, const json_t *value, const char *key)
{
    if (!json_is_string(value))
        FAIL("%s: \"%s\" holds something that is not a string", file->path, key);
    return json_string_value(value);
}

static void read_stretch(struct census *census, const struct json_file *file, const json_t *scope)
{
    struct stretch stretch = {saved_count(file, scope, "from_ns"),
                              saved_count(file, scope, "to_ns")};
    if (stretch.from_ns < stretch.to_ns && stretch.to_ns != COUNT_UNKNOWN)
        census->options.stretch = stretch;
}

/* --since subtracts the operations one by one, and then adds up the totals again. */
static void read_operations(struct census *census, const struct json_file *file,
                            const json_t *totals)
{
    census->unsaved.operations = !saved_add_work(census->work, file, totals);
    json_file_each(row, file, file->root, "operations", OPTIONAL) {
        const char *name = json_file_text(file, row, "kind", OPTIONAL);
        const char *detail = json_file_text(file, row, "detail", OPTIONAL);
        for (enum trace_operation_kind kind = 0; name && detail && kind < TRACE_OPERATION_KINDS;
             kind++)
            if (strcmp(name, operation_name(kind)) == 0 &&
                strcmp(detail, operation_detail(kind)) == 0)
                add_to(&census->operations[kind].amounts.count,
                       json_file_count(file, row, "count", OPTIONAL));
    }
}

static void read_head(struct census *census, const struct json_file *file)
{
    const json_t *root = file->root;
    if (!json_object_get(root, "schema") || !json_object_get(root, "totals") ||
        !json_object_get(root, "kernels"))
        FAIL("%s: not a report of `kprof report --format json`, which has the keys schema, totals "
             "and kernels",
             file->path);
    uint64_t schema = json_file_count(file, root, "schema", REQUIRED);
    if (schema != JSON_SCHEMA)
        FAIL("%s: has schema %" PRIu64 ", and this kprof reads %d", file->path, schema,
             JSON_SCHEMA);
    census->exact = json_file_flag(file, root, "exact", REQUIRED);
    census->late_is_defined |= json_file_flag(file, root, "late_is_defined", OPTIONAL);
    census->since = kept_text(census, file, root, "since", OPTIONAL);
    const json_t *scope = json_file_value(file, root, "scope", JSON_OBJECT, OPTIONAL);
    census->options.phase = kept_text(census, file, scope, "phase", OPTIONAL);
    census->options.range = kept_text(census, file, scope, "range", OPTIONAL);
    census->options.leaves_out_autotuning = json_is_true(json_object_get(scope, "no_autotuning"));
    read_stretch(census, file, scope);
    json_file_each(row, file, root, "notes", OPTIONAL) {
        const char *note = listed_text(file, row, "notes");
        if (!strstr(note, "gpu_ns is null")) /* that note is only about the JSON */
            census_note(census, "%s", note);
    }

    const json_t *totals = json_file_value(file, root, "totals", JSON_OBJECT, REQUIRED);
    saved_fill_row(census, file, &totals_table, census, totals);
    census->has_framework_hooks = json_is_number(json_object_get(totals, "framework_compiles"));
    const char *const needed[] = {"launches", "compiles", "loads"};
    for (size_t i = 0; i < sizeof needed / sizeof *needed; i++)
        json_file_count(file, totals, needed[i], REQUIRED);
    census->totals.kernels = json_file_count(file, totals, "kernels", REQUIRED);
    if (json_object_get(totals, "runs"))
        census->totals.runs = json_file_count(file, totals, "runs", OPTIONAL);
    /* A report has no times of loads, so another --after cannot be applied to them. */
    census->totals.late_loads =
        census->options.has_late_after ? COUNT_UNKNOWN : saved_count(file, totals, "late_loads");
    census->time.wall_ns = saved_count(file, totals, "wall_ns");
    census->time.busy_ns = saved_count(file, totals, "busy_ns");
    census->memory.peak_bytes = saved_count(file, json_object_get(root, "memory"), "peak_bytes");
    saved_add_time(&census->gpu, file, totals);
    read_operations(census, file, totals);
}

static void read_processes(struct census *census, const struct json_file *file)
{
    json_file_each(row, file, file->root, "processes", REQUIRED) {
        struct process *process = *APPEND(&census->processes) = NEW(struct process);
        const char *id = kept_text(census, file, row, "id", OPTIONAL);
        process->id = id ? id : "";
        saved_fill_row(census, file, &process_table, process, row);
        const char *ended = json_file_text(file, row, "ended", REQUIRED);
        for (enum ending ending = ENDED_UNKNOWN; ending <= ENDED_RUNNING; ending++)
            if (strcmp(ended, ending_name(ending)) == 0)
                process->ended = ending;
    }
}

/* Returns the sum of their launches. */
static uint64_t read_kernels(struct census *census, const struct json_file *file)
{
    uint64_t sum = 0;
    uint64_t launched = 0;
    json_file_each(row, file, file->root, "kernels", REQUIRED) {
        struct kernel *kernel = saved_kernel(census, json_file_text(file, row, "symbol", REQUIRED));
        uint64_t launches = json_file_count(file, row, "launches", REQUIRED);
        const char *origin = kept_text(census, file, row, "origin", OPTIONAL);
        kernel->origin = origin ? origin : "";
        saved_fill_row(census, file, &kernel_table, kernel, row);
        saved_add_time(&kernel->gpu, file, row);
        struct config_count usual = saved_usual_config(file, row);
        if (usual.launches)
            *APPEND(&kernel->configs) = usual;
        add_to(&sum, launches);
        launched += launches > 0;
    }
    /* A full trace counts launches that it cannot name, and is not exact then. */
    const struct totals *totals = &census->totals;
    if (launched != totals->kernels || sum > totals->launches ||
        (sum < totals->launches && census->exact))
        FAIL("%s: lists %" PRIu64 " of its %" PRIu64 " kernels and %" PRIu64 " of its %" PRIu64
             " launches; save it again without --top, --filter or edits",
             file->path, launched, totals->kernels, sum, totals->launches);
    return sum;
}

static void read_graphs(struct census *census, struct json_file file)
{
    file.needs_all = false; /* 0.1.0 had none */
    json_file_each(row, &file, file.root, "graphs", OPTIONAL) {
        struct kernel *graph = saved_kernel(census, json_file_text(&file, row, "label", REQUIRED));
        graph->is_graph = !graph->launches;
        saved_add_time(&graph->gpu, &file, row);
    }
}

/* Returns how many compiles the list stands for. */
static uint64_t read_compile_list(struct census *census, const struct json_file *file,
                                  const char *key, enum need need)
{
    const struct census_options *options = &census->options;
    uint64_t listed = 0;
    json_file_each(row, file, file->root, key, need) {
        struct build *build = *APPEND(&census->builds) = NEW(struct build);
        const char *compiler = json_string_value(json_object_get(row, "compiler"));
        for (enum trace_compiler each = TRACE_TORCH_COMPILE; compiler && each <= TRACE_XLA; each++)
            if (strcmp(compiler, compiler_name(each)) == 0)
                build->compiler = each;
        build->program = kept_text(census, file, row, compiler ? "name" : "program", OPTIONAL);
        build->event.ns = json_file_count(file, row, "ns", OPTIONAL);
        bool has_count = json_object_get(row, "count"); /* 0.1.0 had none */
        uint64_t count = has_count ? json_file_count(file, row, "count", REQUIRED) : 1;
        uint64_t total_ns = has_count ? json_file_count(file, row, "total_ns", OPTIONAL) : 0;
        build->event.repeats = count ? count - 1 : 0;
        build->event.repeats_ns = total_ns > build->event.ns ? total_ns - build->event.ns : 0;
        add_to(&listed, event_count(&build->event));
        const json_t *late = json_file_value(file, row, "late", JSON_TRUE, OPTIONAL);
        census->late_is_defined |= late != NULL;
        build->event.late = json_is_true(late) || (options->has_late_after &&
                                                   json_file_count(file, row, "at_ns", REQUIRED) >
                                                       options->late_after_ns);
        json_file_each(symbol, file, row, "kernels", OPTIONAL)
            *APPEND(&build->event.kernels) =
                saved_kernel(census, listed_text(file, symbol, "kernels"));
    }
    return listed;
}

static void read_compiles(struct census *census, const struct json_file *file)
{
    struct json_file newer = *file;
    newer.needs_all = false; /* 0.1.0 had none */
    uint64_t listed = read_compile_list(census, &newer, "framework_compiles", OPTIONAL);
    add_to(&listed, read_compile_list(census, file, "compiles", REQUIRED));
    uint64_t total = all_compiles(&census->totals);
    if (listed > total || (listed < total && census->exact))
        FAIL("%s: lists %" PRIu64 " of its %" PRIu64 " compiles; save it again without edits",
             file->path, listed, total);
}

/* A kernel's row has its origin, `built` and library, so these groups need no saved --by. */
static json_t *groups_from_kernels(struct census *census, const struct json_file *file)
{
    const struct dimension *by = census->options.by;
    if (!by->key_of_variant)
        return NULL;
    json_t *groups = json_array();
    json_file_each(row, file, file->root, "kernels", REQUIRED) {
        /* The row gives `built` and `library` only of the kernel's most launched image. */
        const json_t *variants = json_object_get(row, "variants");
        if (by != DIMENSION(ORIGIN) &&
            !(json_is_number(variants) && json_number_value(variants) <= 1)) {
            json_decref(groups);
            return NULL;
        }
        if (saved_kernel(census, json_file_text(file, row, "symbol", REQUIRED))->is_hidden)
            continue;
        const char *key = json_is_null(json_object_get(row, by->name))
                              ? "unknown"
                              : json_file_text(file, row, by->name, REQUIRED);
        json_array_append_new(groups, json_pack("{ss sO sn sn sn sn sn}", "key", key, "launches",
                                                json_object_get(row, "launches"), "copies",
                                                "memsets", "allocations", "frees", "waits"));
        json_t *group = json_array_get(groups, json_array_size(groups) - 1);
        const char *const times[] = {"gpu_ns", "gpu_error_ns", "timed_launches"};
        for (size_t i = 0; i < sizeof times / sizeof *times; i++)
            json_object_set(group, times[i], json_object_get(row, times[i]) ?: json_null());
    }
    return groups;
}

/* Returns the sum of their launches. */
static uint64_t add_groups(struct census *census, const struct json_file *file)
{
    uint64_t sum = 0;
    json_file_each(row, file, file->root, "groups", REQUIRED) {
        const char *key = kept_text(census, file, row, "key", REQUIRED);
        /* A line that is known only from samples has no count. */
        bool is_counted = !json_is_null(json_object_get(row, "launches"));
        uint64_t launches = is_counted ? json_file_count(file, row, "launches", REQUIRED) : 0;
        struct group *group = group_child(census, &census->groups, NULL, key);
        add_to(&group->launches, launches);
        saved_add_time(&group->gpu, file, row);
        census->unsaved.group_figures |=
            !saved_add_work(group->work, file, row) && !grouping_has(census, ONLY_KERNELS);
        add_to(&sum, launches);
    }
    return sum;
}

static void read_groups(struct census *census, const struct json_file *file, uint64_t launches)
{
    const char *wanted = census->options.by->name;
    const char *by = json_string_value(json_object_get(file->root, "by"));
    bool has_groups = by && strcmp(by, wanted) == 0;
    bool is_filtered =
        census->options.filter || json_file_text(file, file->root, "filter", OPTIONAL);
    json_t *made = !has_groups || is_filtered ? groups_from_kernels(census, file) : NULL;
    if (made) {
        json_object_set_new(file->root, "groups", made);
        add_groups(census, file);
        census->unsaved.group_figures = json_array_size(json_object_get(file->root, "graphs"));
        return;
    }
    if (!by && json_object_get(file->root, "groups"))
        census_note(census, "%s has no key \"by\", so its groups are taken to be by %s.",
                    file->path, wanted);
    else if (!has_groups)
        FAIL("%s: was saved %s%s; save it with --by %s", file->path,
             by ? "with --by " : "without --by", by ? by : "", wanted);
    if (is_filtered)
        FAIL("%s: the groups of a saved report do not go with --filter, then or now", file->path);

    uint64_t sum = add_groups(census, file);
    size_t rows = json_array_size(json_object_get(file->root, "groups"));
    uint64_t top = json_file_count(file, file->root, "top", OPTIONAL);
    census->unsaved.group_figures |= top && rows >= top;
    if (sum != launches || (file->needs_all && top && rows >= top))
        FAIL("%s: does not list all its groups; save it again without --top or edits", file->path);
}

void saved_read(struct census *census, const struct json_file *file,
                const struct census_options *options)
{
    census_init(census, options);
    read_head(census, file);
    read_processes(census, file);
    uint64_t launches = read_kernels(census, file);
    read_graphs(census, *file);
    read_compiles(census, file);
    if (options->by)
        read_groups(census, file, launches);
}

static void check_glob(const char *path, const char *option, const char *saved, const char *wanted)
{
    char *valid = text_valid(wanted ? wanted : "");
    bool is_same = strcmp(saved ? saved : "", valid) == 0;
    free(valid);
    if (!is_same && saved)
        FAIL("%s: was saved with %s '%s'; give the same here", path, option, saved);
    if (!is_same)
        FAIL("%s: was saved without %s; save it with %s '%s', and keep its key \"scope\"", path,
             option, option, wanted);
}

void saved_check_scope(const struct census *saved, const char *path,
                       const struct census_options *wanted)
{
    check_glob(path, "--phase", saved->options.phase, wanted->phase);
    check_glob(path, "--range", saved->options.range, wanted->range);
    if (saved->options.leaves_out_autotuning != wanted->leaves_out_autotuning)
        FAIL("%s: was saved %s --no-autotuning; do the same here", path,
             saved->options.leaves_out_autotuning ? "with" : "without");
}
