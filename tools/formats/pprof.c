/* Exports a profile for pprof: a gzipped Profile message of its profile.proto.
 * Protobuf lets repeated fields mix, so each string, function and location is written at its first
 * use. */
#include "census/tables/grouping.h"
#include "census/tables/kernel_tables.h"
#include "formats/export.h"

#include <errno.h>
#include <unistd.h>
#include <zlib.h>

/* The field numbers of profile.proto. */
/* clang-format off */
enum {
    PROFILE_SAMPLE_TYPE = 1, PROFILE_SAMPLE = 2, PROFILE_MAPPING = 3, PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5, PROFILE_STRING = 6, PROFILE_TIME = 9, PROFILE_DURATION = 10,
    PROFILE_PERIOD_TYPE = 11, PROFILE_PERIOD = 12, PROFILE_COMMENT = 13, PROFILE_DEFAULT_TYPE = 14,
    VALUE_TYPE_NAME = 1, VALUE_TYPE_UNIT = 2,
    SAMPLE_LOCATIONS = 1, SAMPLE_VALUES = 2, SAMPLE_LABEL = 3,
    LABEL_KEY = 1, LABEL_TEXT = 2,
    MAPPING_ID = 1, MAPPING_FILE = 5, MAPPING_HAS_FUNCTIONS = 7, MAPPING_HAS_FILES = 8,
    MAPPING_HAS_LINES = 9,
    LOCATION_ID = 1, LOCATION_MAPPING = 2, LOCATION_LINE = 4,
    LINE_FUNCTION = 1, LINE_NUMBER = 2,
    FUNCTION_ID = 1, FUNCTION_NAME = 2, FUNCTION_SYMBOL = 3, FUNCTION_FILE = 4,
};
/* clang-format on */

enum {
    WIRE_BYTES = 2,
    ONLY_MAPPING = 1
};

enum measure {
    LAUNCHES,
    GPU_TIME,
    IDLE_TIME,
    MEASURES
};

static const struct {
    const char *name, *unit;
} measures[MEASURES] = {
    {"launches", "count"}, {"gpu_time", "nanoseconds"}, {"idle_time", "nanoseconds"}};

/* From the kernel outwards. */
static const enum dimension_id levels[] = {BY_CALL, BY_STACK, BY_RANGE};
static const enum dimension_id labels[] = {BY_RANK, BY_DEVICE, BY_PHASE};

enum {
    LEVELS = sizeof levels / sizeof *levels,
    LABELS = sizeof labels / sizeof *labels
};

typedef VECTOR(uint8_t) message;

/* The facts that have the same stack and labels. */
struct sample {
    const struct fact *fact; /* one of them */
    uint64_t values[MEASURES];
};

struct profile {
    gzFile out;
    int error;
    bool has[MEASURES];
    struct index strings, functions, locations;
    uint64_t string_count, function_count, location_count;
};

static void put_varint(message *to, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        *APPEND(to) = (uint8_t)(number | 0x80);
    *APPEND(to) = (uint8_t)number;
}

static void put_number(message *to, unsigned field, uint64_t number)
{
    put_varint(to, field << 3);
    put_varint(to, number);
}

static void put_bytes(message *to, unsigned field, const void *bytes, size_t size)
{
    put_varint(to, field << 3 | WIRE_BYTES);
    put_varint(to, size);
    for (size_t i = 0; i < size; i++)
        *APPEND(to) = ((const uint8_t *)bytes)[i];
}

/* Takes over `inner`. */
static void put_message(message *to, unsigned field, message inner)
{
    put_bytes(to, field, inner.items, inner.count);
    free(inner.items);
}

/* Takes over `fields`, which are those of the Profile itself. */
static void write_fields(struct profile *profile, message fields)
{
    if (!profile->error && !gzfwrite(fields.items, fields.count, 1, profile->out))
        profile->error = errno ? errno : EIO;
    free(fields.items);
}

static void write_message(struct profile *profile, unsigned field, message inner)
{
    message outer = {0};
    put_message(&outer, field, inner);
    write_fields(profile, outer);
}

static uint64_t string_id(struct profile *profile, const char *text)
{
    uint64_t *number = &SLOT(&profile->strings, digest_of_text(text))->number;
    if (!*number) {
        *number = ++profile->string_count;
        char *printable = text_printable(text);
        message field = {0};
        put_bytes(&field, PROFILE_STRING, printable, strlen(printable));
        write_fields(profile, field);
        free(printable);
    }
    return *number - 1;
}

static message pair(unsigned field, uint64_t number, unsigned next_field, uint64_t next_number)
{
    message both = {0};
    put_number(&both, field, number);
    put_number(&both, next_field, next_number);
    return both;
}

static message pair_of_texts(struct profile *profile, unsigned field, const char *text,
                             unsigned next_field, const char *next_text)
{
    uint64_t first = string_id(profile, text);
    return pair(field, first, next_field, string_id(profile, next_text));
}

/* pprof strips the brackets from a name that is equal to its symbol, so that one gets no symbol. */
static uint64_t function_id(struct profile *profile, const char *name, const char *symbol,
                            const char *file)
{
    uint64_t ids[3];
    ids[0] = string_id(profile, name);
    ids[1] = string_id(profile, strcmp(symbol, name) != 0 ? symbol : "");
    ids[2] = string_id(profile, file);
    uint64_t *id = &SLOT(&profile->functions, digest_of(ids, sizeof ids, 0))->number;
    if (!*id) {
        *id = ++profile->function_count;
        message function = pair(FUNCTION_ID, *id, FUNCTION_NAME, ids[0]);
        put_number(&function, FUNCTION_SYMBOL, ids[1]);
        put_number(&function, FUNCTION_FILE, ids[2]);
        write_message(profile, PROFILE_FUNCTION, function);
    }
    return *id;
}

/* The texts must be the census's or constants. `line` is "train.py:41", "libfoo.so+0x12" or "". */
static uint64_t location_id(struct profile *profile, const char *name, const char *symbol,
                            const char *line)
{
    const char *key[] = {name, symbol, line};
    uint64_t *id = &SLOT(&profile->locations, digest_of(key, sizeof key, 0))->number;
    if (*id)
        return *id;
    *id = ++profile->location_count;
    const char *colon = strrchr(line, ':');
    bool has_number = colon && colon[1] && !colon[1 + strspn(colon + 1, "0123456789")];
    const char *end = has_number ? colon : strrchr(line, '+');
    char *file = must(strndup(line, end ? (size_t)(end - line) : strlen(line)));
    message location = pair(LOCATION_ID, *id, LOCATION_MAPPING, ONLY_MAPPING);
    put_message(&location, LOCATION_LINE,
                pair(LINE_FUNCTION, function_id(profile, name, symbol, file), LINE_NUMBER,
                     has_number ? strtoull(colon + 1, NULL, 10) : 0));
    write_message(profile, PROFILE_LOCATION, location);
    free(file);
    return *id;
}

static const struct group *key_of(const struct fact *fact, enum dimension_id id)
{
    const struct group *group = fact->keys[id];
    bool is_known =
        id == BY_RANK ? fact->process->record.rank >= 0 : group && !group->is_placeholder;
    return is_known ? group : NULL;
}

static void write_sample(struct profile *profile, const struct sample *sample)
{
    const struct fact *fact = sample->fact;
    message locations = {0};
    put_varint(&locations, location_id(profile, fact->kernel->label, fact->kernel->symbol, ""));
    for (size_t i = 0; i < LEVELS; i++)
        for (const struct group *group = key_of(fact, levels[i]); group; group = group->parent)
            put_varint(&locations, group->function
                                       ? location_id(profile, group->function, "", group->line)
                                       : location_id(profile, group->name, "", ""));
    message values = {0};
    for (enum measure each = 0; each < MEASURES; each++)
        if (profile->has[each])
            put_varint(&values,
                       sample->values[each] < INT64_MAX ? sample->values[each] : INT64_MAX);
    message whole = {0};
    put_message(&whole, SAMPLE_LOCATIONS, locations);
    put_message(&whole, SAMPLE_VALUES, values);
    for (size_t i = 0; i < LABELS; i++)
        if (key_of(fact, labels[i]))
            put_message(&whole, SAMPLE_LABEL,
                        pair_of_texts(profile, LABEL_KEY, dimensions[labels[i]].name, LABEL_TEXT,
                                      fact->keys[labels[i]]->name));
    write_message(profile, PROFILE_SAMPLE, whole);
}

static void write_samples(struct profile *profile, const struct census *census)
{
    VECTOR(struct sample *) samples = {0};
    struct index by_key = {0};
    vector_each(each, &census->facts) {
        const struct fact *fact = *each;
        const uint64_t values[MEASURES] = {fact->launches, fact->gpu.total_ns, fact->gpu.idle_ns};
        if (!fact->kernel || !(values[LAUNCHES] || values[GPU_TIME] || values[IDLE_TIME]))
            continue;
        const void *key[1 + LEVELS + LABELS] = {fact->kernel};
        for (size_t i = 0; i < LEVELS; i++)
            key[1 + i] = key_of(fact, levels[i]);
        for (size_t i = 0; i < LABELS; i++)
            key[1 + LEVELS + i] = key_of(fact, labels[i]);
        union index_value *slot = SLOT(&by_key, digest_of(key, sizeof key, 0));
        if (!slot->pointer)
            slot->pointer = *APPEND(&samples) = NEW(struct sample);
        struct sample *sample = slot->pointer;
        sample->fact = fact;
        for (enum measure measure = 0; measure < MEASURES; measure++)
            add_to(&sample->values[measure], values[measure]);
    }
    vector_each(sample, &samples)
        write_sample(profile, *sample);
    free((void *)samples.items);
    index_free_with_values(&by_key);
}

static message value_type(struct profile *profile, enum measure measure)
{
    return pair_of_texts(profile, VALUE_TYPE_NAME, measures[measure].name, VALUE_TYPE_UNIT,
                         measures[measure].unit);
}

static void write_header(struct profile *profile, const struct census *census)
{
    string_id(profile, ""); /* the format wants it first */
    message fields = {0};
    for (enum measure each = 0; each < MEASURES; each++)
        if (profile->has[each])
            put_message(&fields, PROFILE_SAMPLE_TYPE, value_type(profile, each));
    enum measure best = profile->has[GPU_TIME] ? GPU_TIME : LAUNCHES;
    put_number(&fields, PROFILE_DEFAULT_TYPE, string_id(profile, measures[best].name));
    put_message(&fields, PROFILE_PERIOD_TYPE, value_type(profile, best));
    put_number(&fields, PROFILE_PERIOD, 1);

    /* Without these flags, pprof would look for the program to find the names in it. */
    const char *program = census->processes.count ? census->processes.items[0]->program : NULL;
    message mapping =
        pair(MAPPING_ID, ONLY_MAPPING, MAPPING_FILE, string_id(profile, program ? program : ""));
    put_number(&mapping, MAPPING_HAS_FUNCTIONS, true);
    put_number(&mapping, MAPPING_HAS_FILES, true);
    put_number(&mapping, MAPPING_HAS_LINES, true);
    put_message(&fields, PROFILE_MAPPING, mapping);

    struct stretch stretch = census->options.stretch;
    put_number(&fields, PROFILE_TIME,
               (stretch.to_ns ? stretch.from_ns : census->started_ns) & INT64_MAX);
    uint64_t ns = stretch.to_ns ? stretch.to_ns - stretch.from_ns : census->time.run_ns;
    if (ns <= INT64_MAX)
        put_number(&fields, PROFILE_DURATION, ns);
    vector_each(note, &census->notes)
        put_number(&fields, PROFILE_COMMENT, string_id(profile, *note));
    write_fields(profile, fields);
}

const char *export_pprof(const struct export *export)
{
    struct census *census = export->census;
    if (isatty(fileno(export->out)))
        return "a pprof profile is not text: use -o FILE, or a pipe";
    int copy = dup(fileno(export->out));
    if (copy < 0)
        return strerror(errno);
    struct profile profile = {
        must(gzdopen(copy, "wb")),
        .has = {true, census->gpu.count > 0, idle_time(&census->gpu, census).is_known}};
    note_estimates(census);
    note_sampled_stacks(census);
    write_header(&profile, census);
    write_samples(&profile, census);
    if (gzclose(profile.out) != Z_OK && !profile.error)
        profile.error = errno ? errno : EIO;
    index_free(&profile.strings);
    index_free(&profile.functions);
    index_free(&profile.locations);
    return profile.error ? strerror(profile.error) : NULL;
}
