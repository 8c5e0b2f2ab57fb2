/* Tests the trace writer and reader, also on truncated and damaged files. */
#include "census/tables/census.h"
#include "census/tables/dimensions.h"
#include "seeded.h"
#include "trace/reader.h"
#include "trace/writer.h"

#include <criterion/criterion.h>
#include <errno.h>
#include <stdio.h>
#include <unistd.h>

enum {
    CAP = 1 << 20,
    LAUNCHES = 7 + 3 * 5
};

#define FUTURE_KIND ((enum trace_kind)999)

static char folder[] = "/tmp/kprof-test-XXXXXX";
static char *path, *copy_path;
static struct trace_writer writer;

static trace_ref put(enum trace_kind kind, const void *body, size_t size)
{
    memcpy(trace_begin(&writer, kind, size, TRACE_ALIGN), body, size);
    return trace_commit(&writer);
}

#define PUT(kind, type, ...) put(kind, &(struct type){__VA_ARGS__}, sizeof(struct type))

static trace_ref put_text(const char *text)
{
    struct trace_string *string =
        trace_begin(&writer, TRACE_STRING, sizeof *string + strlen(text) + 1, TRACE_ALIGN);
    string->length = strlen(text);
    memcpy(string->text, text, string->length);
    return trace_commit(&writer);
}

/* One kernel: 7 plain launches in a range, and 3 replays of a graph that holds it 5 times. */
static void write_trace(void)
{
    cr_assert_not_null(mkdtemp(folder));
    path = text_format("%s/a.kprof", folder);
    copy_path = text_format("%s/b.kprof", folder);
    cr_assert_eq(trace_writer_open(&writer, path, CAP), 0);

    PUT(TRACE_PROCESS, trace_process, .pid = 41, .rank = -1, .command = put_text("./app"));
    put(FUTURE_KIND, "a record of a later version", 28);
    trace_ref load = PUT(TRACE_LOAD, trace_load, .function = put_text("cuModuleLoadData"));
    trace_ref kernel =
        PUT(TRACE_KERNEL, trace_kernel, .symbol = put_text("_Z4axpyPf"), .load = load);
    trace_ref shape = PUT(TRACE_LAUNCH_CONFIG, trace_launch_config, {4, 1, 1}, {32, 1, 1}, 0);
    trace_ref range =
        PUT(TRACE_CONTEXT, trace_context, 0, TRACE_CONTEXT_RANGE, put_text("step"), 0);

    struct trace_graph *graph =
        trace_begin(&writer, TRACE_GRAPH, sizeof *graph + sizeof *graph->entries, TRACE_ALIGN);
    graph->count = 1;
    graph->entries[0] = (struct trace_graph_entry){kernel, shape, range, 5};
    trace_ref graph_ref = trace_commit(&writer);

    struct trace_counters *block =
        trace_begin(&writer, TRACE_COUNTERS, sizeof *block + 3 * sizeof *block->cells, 64);
    block->count = 3;
    block->cells[0] =
        (struct trace_cell){.count = 7, .subject = kernel, .context = range, .config = shape};
    block->cells[1] = (struct trace_cell){.count = 3, .subject = graph_ref};
    trace_commit(&writer);
}

static void remove_trace(void)
{
    trace_writer_abandon(&writer);
    unlink(path);
    unlink(copy_path);
    rmdir(folder);
    free(path);
    free(copy_path);
}

TestSuite(trace, .init = write_trace, .fini = remove_trace);

struct outcome {
    const char *refusal;
    uint64_t launches;
    bool exact;
    enum ending ended;
};

static struct outcome read_path(const char *file, const struct dimension *by)
{
    struct census census;
    static char refusal[200];
    struct outcome outcome = {.refusal = refusal};
    if (!census_read(&census, &(struct census_options){.by = by},
                     &(path_list){(char *[]){(char *)file}, .count = 1})) {
        snprintf(refusal, sizeof refusal, "%s",
                 census.notes.items[0] + strlen(file) + strlen(": "));
    } else {
        census_finish(&census);
        outcome = (struct outcome){NULL, census.totals.launches, census.exact,
                                   census.processes.items[0]->ended};
    }
    census_free(&census);
    return outcome;
}

static struct outcome read_bytes(const void *bytes, size_t size, const struct dimension *by)
{
    FILE *file = fopen(copy_path, "w");
    fwrite(bytes, 1, size, file);
    fclose(file);
    return read_path(copy_path, by);
}

Test(trace, is_running_for_as_long_as_it_is_mapped)
{
    struct outcome outcome = read_path(path, NULL);
    cr_assert_null(outcome.refusal);
    cr_expect_eq(outcome.launches, LAUNCHES);
    cr_expect(outcome.exact);
    cr_expect_eq(outcome.ended, ENDED_RUNNING);
    trace_writer_abandon(&writer);
    cr_expect_eq(read_path(path, NULL).ended, ENDED_CUT_SHORT);
}

Test(trace, is_never_overwritten)
{
    struct trace_writer second;
    cr_assert_eq(trace_writer_open(&second, path, CAP), EEXIST);
    cr_assert_eq(read_path(path, NULL).launches, LAUNCHES);
}

Test(trace, stops_at_its_cap_and_says_so)
{
    while (trace_begin(&writer, FUTURE_KIND, 1000, TRACE_ALIGN))
        trace_commit(&writer);
    cr_expect_leq(writer.reserved, CAP);
    cr_expect_gt(writer.header->used, CAP - 1024);
    cr_expect_eq(writer.header->gaps, TRACE_GAP_SIZE_CAP);
    cr_expect_eq(read_path(path, NULL).launches, LAUNCHES);
}

Test(trace, without_its_zero_tail_reads_whole)
{
    const char *bytes = (const char *)writer.header;
    size_t size = writer.reserved;
    while (!bytes[size - 1])
        size--;
    struct outcome outcome = read_bytes(bytes, size, NULL);
    cr_expect(outcome.exact);
    cr_expect_eq(outcome.launches, LAUNCHES);
}

Test(trace, cut_anywhere_is_refused_or_not_exact)
{
    size_t passed_for_whole = 0;
    for (size_t size = 0; size < writer.header->used; size++) {
        struct outcome outcome = read_bytes(writer.header, size, NULL);
        passed_for_whole += !outcome.refusal && outcome.exact;
    }
    cr_assert_eq(passed_for_whole, 0);
}

/* Cuts within one record leave the same records, so one census does for them all. */
Test(trace, with_every_kind_of_record_keeps_what_is_whole_at_every_cut)
{
    static char bytes[1 << 16];
    FILE *file = fopen(RICH_TRACE, "r");
    cr_assert_not_null(file);
    size_t used = fread(bytes, 1, sizeof bytes, file) - sizeof(uint64_t);
    fclose(file);
    uint64_t launches = read_bytes(bytes, used, NULL).launches;
    cr_assert_eq(launches, 28);

    size_t wrong = 0;
    for (size_t size = used - 1, whole = used; size >= sizeof(struct trace_header); size--) {
        struct trace trace = {0};
        wrong += truncate(copy_path, (off_t)size) || trace_read(&trace, copy_path) ||
                 !trace.damaged || trace.size > size || (trace.size != whole && size >= whole);
        if (trace.size != whole) {
            whole = trace.size;
            struct outcome outcome =
                read_path(copy_path, &dimensions[size / TRACE_ALIGN % DIMENSION_COUNT]);
            wrong += outcome.launches > launches || outcome.exact ||
                     (outcome.refusal && trace.first[TRACE_PROCESS]);
            launches = outcome.launches;
        }
        trace_free(&trace);
    }
    cr_assert_eq(wrong, 0);
    cr_assert_eq(launches, 0);
}

Test(trace, of_a_newer_version_is_refused)
{
    writer.header->version = TRACE_VERSION + 1;
    cr_assert_str_eq(read_path(path, NULL).refusal,
                     "written in a newer format version: upgrade kprof");
}

/* The sanitizer build sees any stray read. */
Test(trace, scrambled_gives_a_census_or_a_refusal)
{
    size_t size = writer.header->used;
    uint32_t *words = malloc(size);
    uint64_t state = 4;
    size_t read = 0;
    size_t too_large = 0;
    for (int round = 0; round < 4000; round++) {
        memcpy(words, writer.header, size);
        for (size_t changes = 1 + pick_below(&state, 4); changes > 0; changes--) {
            /* Mostly plausible refs and kinds, which get further than noise. */
            size_t limit = (size_t[]){20, size / TRACE_ALIGN, UINT32_MAX}[pick_below(&state, 3)];
            words[pick_below(&state, size / sizeof *words)] = pick_below(&state, limit);
        }
        struct outcome outcome = read_bytes(words, size, &dimensions[round % DIMENSION_COUNT]);
        read += !outcome.refusal;
        too_large += outcome.launches > INT64_MAX;
    }
    free(words);
    cr_assert_gt(read, 1000);
    cr_assert_eq(too_large, 0);
}
