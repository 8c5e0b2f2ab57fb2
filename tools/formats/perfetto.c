/* Exports the timeline as Chrome trace JSON, for ui.perfetto.dev.
 * Jansson escapes each name once. The millions of events around the names are written directly. */

#include "census/tables/kernel_tables.h"
#include "formats/export.h"
#include "formats/json.h"

#include <inttypes.h>

/* Streams, and processes whose pids repeat, get ids above every pid and tid of Linux. */
enum {
    FIRST_SPARE_ID = 1 << 23,
    LINE_ROOM = 200,
    ROWS_OF_A_STREAM = 32
};

/* A row of the viewer: a thread or a stream. */
struct track {
    uint32_t tid;
    VECTOR(int64_t) open_ends; /* of the slices around the present one */
    int64_t busy_until_ns;     /* of a stream's row */
};

struct writer {
    FILE *out;
    const struct process *process;
    uint64_t pid, spare_ids, last_id;
    bool has_events;
    struct index tracks;
    struct track *last;
    uint64_t last_key;
};

static char *json_quote(const char *text)
{
    json_t *string = must(json_string_nocheck(text));
    char *quoted = must(json_dumps(string, JSON_ENCODE_ANY));
    json_decref(string);
    return quoted;
}

static void put_json(struct writer *writer, json_t *event)
{
    fputs(writer->has_events ? ",\n" : "\n", writer->out);
    writer->has_events = true;
    json_dumpf(must(event), writer->out, JSON_COMPACT);
    json_decref(event);
}

static void put_name(struct writer *writer, const char *what, uint32_t tid, char *name)
{
    put_json(writer,
             json_pack("{ss ss sI sI s{so}}", "ph", "M", "name", what, "pid", NUMBER(writer->pid),
                       "tid", NUMBER(tid), "args", "name", json_take_text(name)));
}

static char *put_number(char *at, uint64_t number)
{
    char digits[20];
    size_t count = 0;
    do
        digits[sizeof digits - ++count] = (char)('0' + number % 10);
    while (number /= 10);
    return mempcpy(at, digits + sizeof digits - count, count);
}

static char *put_microseconds(char *at, int64_t ns)
{
    at = put_number(at, (uint64_t)ns / 1000);
    char *end = put_number(at, 1000 + (uint64_t)ns % 1000);
    *at = '.';
    return end;
}

struct event_line {
    const char *phase; /* the value of "ph", and any further keys */
    uint32_t tid;
    int64_t start_ns, duration_ns; /* no duration where it is negative */
    uint64_t id;                   /* none where it is 0 */
    const char *rest;              /* the other keys, and the closing brace */
};

static void put_line(struct writer *writer, struct event_line event)
{
    char line[LINE_ROOM];
    char *at = stpcpy(stpcpy(line, ",\n{\"ph\":"), event.phase);
    at = put_number(stpcpy(at, ",\"pid\":"), writer->pid);
    at = put_number(stpcpy(at, ",\"tid\":"), event.tid);
    at = put_microseconds(stpcpy(at, ",\"ts\":"), event.start_ns);
    if (event.duration_ns >= 0)
        at = put_microseconds(stpcpy(at, ",\"dur\":"), event.duration_ns);
    if (event.id)
        at = put_number(stpcpy(at, ",\"id\":"), event.id);
    fwrite_unlocked(line, 1, at - line, writer->out);
    fputs_unlocked(event.rest, writer->out);
}

/* Writes an async slice. It goes on a track of the process, where slices need not nest. */
static void put_async(struct writer *writer, uint32_t tid, int64_t start_ns, int64_t duration_ns,
                      const char *rest)
{
    uint64_t id = ++writer->last_id;
    put_line(writer, (struct event_line){"\"b\"", tid, start_ns, -1, id, rest});
    if (duration_ns >= 0)
        put_line(writer, (struct event_line){"\"e\"", tid, start_ns + duration_ns, -1, id, rest});
}

static struct track *track_of(struct writer *writer, const struct timeline_event *event,
                              uint32_t row)
{
    bool on_gpu = event->subject->kind == EVENT_KERNEL;
    uint64_t key = on_gpu
                       ? (uint64_t)(row + 1) << 48 | (uint64_t)event->device << 32 | event->stream
                       : event->tid;
    if (writer->last && writer->last_key == key)
        return writer->last;
    union index_value *slot = SLOT(&writer->tracks, digest_of_number(key));
    if (!slot->pointer) {
        struct track *track = slot->pointer = NEW(struct track);
        track->tid = on_gpu ? FIRST_SPARE_ID + writer->spare_ids++ : event->tid;
        put_name(writer, "thread_name", track->tid,
                 on_gpu ? text_format("GPU %" PRIu32 " stream %" PRIu32 "%s", event->device,
                                      event->stream, row ? " (overlap)" : "")
                        : text_format("%s", event->thread_name));
    }
    writer->last_key = key;
    return writer->last = slot->pointer;
}

/* The viewer drops a slice that sticks out of the one that it starts in. */
static bool nests(struct track *track, int64_t start_ns, int64_t end_ns)
{
    while (track->open_ends.count && track->open_ends.items[track->open_ends.count - 1] <= start_ns)
        track->open_ends.count--;
    if (track->open_ends.count && track->open_ends.items[track->open_ends.count - 1] < end_ns)
        return false;
    *APPEND(&track->open_ends) = end_ns;
    return true;
}

/* Each kernel of a graph gets its own flow, since the viewer ends a flow at its first target. The
 * viewer drops a flow that runs backwards, which the error between the two clocks can cause. */
static void put_flow(struct writer *writer, const struct timeline_event *kernel, uint32_t tid)
{
    static const char rest[] = ",\"cat\":\"flow\",\"name\":\"launch\"}";
    const struct timeline_event *launch = kernel->launch;
    if (!launch || launch->start_ns > kernel->start_ns)
        return;
    uint64_t id = ++writer->last_id;
    put_line(writer, (struct event_line){"\"s\"", launch->tid, launch->start_ns, -1, id, rest});
    put_line(writer,
             (struct event_line){"\"f\",\"bp\":\"e\"", tid, kernel->start_ns, -1, id, rest});
}

/* A stream's kernels can overlap, in graphs and dependent launches. */
static void put_kernel(struct writer *writer, const struct timeline_event *event)
{
    for (uint32_t row = 0; row < ROWS_OF_A_STREAM; row++) {
        struct track *track = track_of(writer, event, row);
        if (track->busy_until_ns <= event->start_ns) {
            track->busy_until_ns = event->start_ns + event->duration_ns;
            put_line(writer, (struct event_line){"\"X\"", track->tid, event->start_ns,
                                                 event->duration_ns, 0, event->subject->memo});
            put_flow(writer, event, track->tid);
            return;
        }
    }
    put_async(writer, writer->last->tid, event->start_ns, event->duration_ns, event->subject->memo);
}

static void put_timeline_event(void *data, const struct timeline_event *event)
{
    struct writer *writer = data;
    struct event_subject *subject = event->subject;
    if (ferror_unlocked(writer->out))
        return;
    if (!subject->memo) {
        char *name = json_quote(subject->name);
        subject->memo =
            text_format(",\"cat\":\"%s\",\"name\":%s}", event_kind_name(subject->kind), name);
        free(name);
    }
    if (subject->kind == EVENT_KERNEL) {
        put_kernel(writer, event);
        return;
    }
    struct track *track = track_of(writer, event, 0);
    struct event_line line = {"\"X\"", track->tid,   event->start_ns, event->duration_ns,
                              0,       subject->memo};
    bool is_open = event->duration_ns < 0;
    if (subject->kind == EVENT_MARK) {
        line.phase = "\"i\",\"s\":\"t\"";
        put_line(writer, line);
    } else if (nests(track, event->start_ns,
                     is_open ? INT64_MAX : event->start_ns + event->duration_ns)) {
        line.phase = is_open ? "\"B\"" : line.phase;
        put_line(writer, line);
    } else {
        put_async(writer, track->tid, event->start_ns, event->duration_ns, subject->memo);
    }
}

static void put_event(struct writer *writer, const struct census *census, const struct event *event,
                      const char *category, const char *name)
{
    if (event->process != writer->process)
        return;
    json_t *keys = must(json_pack(
        "{ss ss s{so sb sI ss?}}", "cat", category, "name", category, "args", "kernels",
        json_of_rows(&symbol_table, POINTERS(event->kernels), &(struct view){.census = census}),
        "ok", event->result == 0, "launches", NUMBER(event->launches), "function",
        event->function));
    if (event->kernels.count || name)
        json_object_set_new(
            keys, "name",
            json_take_text(text_format(
                "%s %s", category, event->kernels.count ? event->kernels.items[0]->label : name)));
    char *rest = must(json_dumps(keys, JSON_COMPACT));
    rest[0] = ',';
    put_async(writer, writer->pid, (int64_t)event_since_start(census, event) & (INT64_MAX / 4),
              (int64_t)event->ns & (INT64_MAX / 4), rest);
    free(rest);
    json_decref(keys);
}

static const char *put_process(struct writer *writer, const struct export *export, size_t number)
{
    const struct census *census = export->census;
    const struct process *process = writer->process = census->processes.items[number];
    writer->pid =
        strchr(process->tag, '#') ? FIRST_SPARE_ID + writer->spare_ids++ : process->record.pid;
    put_name(writer, "process_name", writer->pid,
             process->record.rank < 0
                 ? text_format("%s", process->command)
                 : text_format("rank %" PRId32 ": %s", process->record.rank, process->command));
    vector_each(build, &census->builds)
        if (event_is_shown(census, &(*build)->event, (*build)->program))
            put_event(writer, census, &(*build)->event, is_link(*build) ? "link" : "compile",
                      (*build)->program);
    vector_each(load, &census->loads)
        if (event_is_shown(census, &(*load)->event, (*load)->file))
            put_event(writer, census, &(*load)->event, "load", (*load)->library);

    const char *failure = export->visit_timeline(export, number, put_timeline_event, writer);
    index_each(each, &writer->tracks) {
        struct track *track = each.slot->value.pointer;
        if (track)
            free(track->open_ends.items);
        free(track);
    }
    index_free(&writer->tracks);
    writer->last = NULL;
    return failure;
}

const char *export_perfetto(const struct export *export)
{
    struct census *census = export->census;
    struct writer writer = {.out = export->out};
    const char *failure = NULL;
    static char buffer[1 << 20];
    setvbuf(export->out, buffer, _IOFBF, sizeof buffer);
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", export->out);
    for (size_t i = 0; !failure && i < census->processes.count; i++) {
        failure = put_process(&writer, export, i);
        if (!census->processes.items[i]->record.timeline)
            census_note(census, "Without --timeline a trace has the times of compiles and loads "
                                "only: no launches or ranges.");
    }
    fputs("\n]}\n", export->out);
    return failure;
}
