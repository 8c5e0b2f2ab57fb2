/* Fuzzes the trace reader. The input is one or two traces, then three bytes that choose a key, a
 * scope and a command. */
#include "census/load/stretches.h"
#include "census/load/timeline.h"
#include "census/tables/census.h"
#include "census/tables/dimensions.h"
#include "rig.h"

static const struct {
    struct census_options options;
    const char *words;
} scopes[] = {
    {{0}, ""},
    {{.has_late_after = true}, "--after 0"},
    {{.phase = "st*"}, "--phase st*"},
    {{.range = "*/in*"}, "--range */in*"},
    {{.filter = "a"}, "--filter a"},
};

/* Those that end in --by are given the key. */
static const char *const commands[] = {
    "report",
    "report --by",
    "report --format json --by",
    "report --format csv --by",
    "report --format markdown --sort name --by",
    "jit",
    "jit --format json",
    "export --to html",
    "export --to perfetto",
    "export --to folded",
    "export --to pprof",
    "export --to sqlite -o fuzzed.sqlite",
    "export --to openmetrics",
    "diff --format json --by",
    "diff --format markdown",
};

static void visit(void *data, const struct timeline_event *event)
{
    (void)data;
    REQUIRE(event->subject->name && event->start_ns >= 0 && event->duration_ns >= -1);
}

static void progress(void *data, double done)
{
    (void)data;
    REQUIRE(done >= 0 && done <= 1);
}

/* False when either was refused. */
static bool read_both(struct census *census, struct census_options options,
                      const char *const paths[2])
{
    bool are_readable = census_read(census, &options, &(path_list){(char **)paths, .count = 2});
    census_finish(census);
    return are_readable;
}

static void require_sums(const struct census *census)
{
    uint64_t of_kernels = census->missing.lost_launches;
    uint64_t of_groups = census->missing.lost_launches;
    vector_each(kernel, &census->kernels)
        add_to(&of_kernels, (*kernel)->launches);
    vector_each(group, &census->groups)
        add_to(&of_groups, (*group)->launches);
    REQUIRE(of_kernels == census->totals.launches);
    REQUIRE(of_groups == census->totals.launches || census->options.filter);
    REQUIRE(census->exact || census->notes.count || census->missing.gaps);
}

static void require_same(const struct census *whole, const struct census *merged)
{
    REQUIRE(memcmp(&whole->totals, &merged->totals, sizeof whole->totals) == 0);
    REQUIRE(whole->notes.count == merged->notes.count);
    REQUIRE(whole->kernels.count == merged->kernels.count);
    for (size_t i = 0; i < whole->kernels.count; i++) {
        const struct kernel *a = whole->kernels.items[i];
        const struct kernel *b = merged->kernels.items[i];
        REQUIRE(a->launches == b->launches && a->variants == b->variants && a->built == b->built);
        REQUIRE(strcmp(a->origin, b->origin) == 0);
        REQUIRE(strcmp(a->library ? a->library : "", b->library ? b->library : "") == 0);
    }
    for (size_t i = 0; i < whole->builds.count; i++)
        REQUIRE(whole->builds.items[i]->event.launches == merged->builds.items[i]->event.launches);
    REQUIRE(whole->groups.count == merged->groups.count);
    for (size_t i = 0; i < whole->groups.count; i++)
        REQUIRE(whole->groups.items[i]->launches == merged->groups.items[i]->launches &&
                whole->groups.items[i]->kernels == merged->groups.items[i]->kernels);
}

/* The commands exit on a trace with no history, so this calls what they call. */
static void read_history(struct census_options options, const char *const paths[2])
{
    struct stretch before;
    free(stretches_of_last(&(path_list){(char **)paths, .count = 2}, 1000000000, &options.stretch,
                           &before));
    options.keep_history = true;
    options.most_intervals = 2;
    for (int i = 0; i < 2; i++) {
        struct census census;
        read_both(&census, options, paths);
        require_sums(&census);
        vector_each(interval, &census.intervals)
            REQUIRE((*interval)->time.from_ns <= (*interval)->time.to_ns);
        census_free(&census);
        options.stretch = (struct stretch){0};
    }
}

void fuzz_one(const uint8_t *data, size_t size)
{
    if (size < 4)
        return;
    size -= 3;
    size_t key = data[size] % DIMENSION_COUNT;
    size_t scope = data[size + 1] % COUNT_OF(scopes);
    const char *command = commands[data[size + 2] % COUNT_OF(commands)];
    const uint8_t *second = memmem(data + 1, size - 1, TRACE_MAGIC, strlen(TRACE_MAGIC));
    const char *paths[2] = {rig_file(0, data, second ? (size_t)(second - data) : size)};
    paths[1] = second ? rig_file(1, second, data + size - second) : paths[0];

    struct census_options options = scopes[scope].options;
    options.by = &dimensions[key];
    options.keep_callers = options.keep_sources = true;
    struct census whole;
    struct census merged;
    bool are_readable = read_both(&whole, options, paths);
    options.merge_loads = true;
    read_both(&merged, options, paths);
    require_sums(&whole);
    require_same(&whole, &merged);
    vector_each(process, &whole.processes)
        REQUIRE(!timeline_visit(&whole, *process, &(struct timeline_visitor){visit, progress, 0}));
    bool has_ledgers = whole.memory.peak_bytes != COUNT_UNKNOWN;
    census_free(&whole);
    census_free(&merged);
    read_history(options, paths);

    const char *format = key % 2 ? "table" : "json";
    if (are_readable && has_ledgers) {
        REQUIRE(rig_kprof("why --format %s %s %s", format, paths[0], paths[1]) == 0);
        REQUIRE(rig_kprof("memory --format %s %s %s", format, paths[0], paths[1]) == 0);
    }
    if (are_readable)
        REQUIRE(rig_kprof("%s %s %s %s %s", command,
                          strstr(command, "--by") ? dimensions[key].name : "", scopes[scope].words,
                          paths[0], paths[1]) == 0);
}
