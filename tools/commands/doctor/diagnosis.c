/* Collects the checks, decides from them whether each feature works, and prints both. */
#include "diagnosis.h"

#include "json.h"
#include "sheet.h"

static const struct {
    const char *key, *title;
    bool needs_launches;
} features[] = {
#define X(id, ...) {__VA_ARGS__},
    FEATURES(X)
#undef X
};

static const struct {
    const char *word, *works;
} statuses[] = {[STATUS_OK] = {"ok", "yes"},
                [STATUS_WARNING] = {"warning", "partly"},
                [STATUS_UNKNOWN] = {"unknown", "unknown"},
                [STATUS_MISSING] = {"missing", "no"},
                [STATUS_FAILED] = {"failed", "no"}};

struct check *check_add(struct diagnosis *diagnosis, const char *name, unsigned for_features)
{
    struct check *check = APPEND(&diagnosis->checks);
    *check = (struct check){name, STATUS_OK, for_features, .facts = json_object()};
    return check;
}

void check_problem(struct check *check, enum status status, const char *effect, const char *advice)
{
    if (status < check->status || (status == check->status && check->effect))
        return;
    check->status = status;
    check->effect = effect;
    check->advice = advice;
}

void check_note(struct check *check, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    text_join(&check->found, "; ", text_format_list(format, arguments));
    va_end(arguments);
}

void check_skip(struct check *check, const char *reason, const char *effect)
{
    check_note(check, "not checked: %s", reason);
    check_problem(check, STATUS_UNKNOWN, effect, NULL);
}

void check_copy_facts(struct check *check, const json_t *answer, const char *const *keys)
{
    for (; *keys; keys++) {
        json_t *value = json_object_get(answer, *keys);
        json_object_set(check->facts, *keys, value ? value : json_null());
    }
}

struct verdict {
    enum status status;
    char *why; /* malloc'd; NULL if the feature works */
};

/* A feature has the worst status of the checks it depends on. `why` joins their effects. */
static struct verdict verdict_on(const struct diagnosis *diagnosis, enum feature feature)
{
    struct verdict verdict = {0};
    vector_each(check, &diagnosis->checks) {
        enum status status = check->status < STATUS_MISSING ? check->status : STATUS_MISSING;
        bool applies = check->features >> feature & 1 ||
                       (features[feature].needs_launches && check->features & FOR(LAUNCHES) &&
                        status > STATUS_WARNING);
        if (!applies || !check->effect || status < verdict.status)
            continue;
        if (status > verdict.status) {
            free(verdict.why);
            verdict = (struct verdict){.status = status};
        }
        if (!verdict.why || !strstr(verdict.why, check->effect))
            text_join(&verdict.why, "; ", text_format("%s", check->effect));
    }
    return verdict;
}

static void print_json(const struct diagnosis *diagnosis)
{
    json_t *checks = json_array();
    vector_each(check, &diagnosis->checks)
        json_array_append_new(checks, json_pack("{ss ss so ss? sO}", "name", check->name, "status",
                                                statuses[check->status].word, "found",
                                                json_take_text(text_valid(check->found)), "advice",
                                                check->advice, "facts", check->facts));
    json_t *verdicts = json_array();
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
        struct verdict verdict = verdict_on(diagnosis, feature);
        json_array_append_new(verdicts,
                              json_pack("{ss ss ss?}", "name", features[feature].key, "works",
                                        statuses[verdict.status].works, "why", verdict.why));
        free(verdict.why);
    }
    json_print(must(json_pack("{si ss so so}", "schema", 1, "version", KPROF_VERSION, "checks",
                              checks, "features", verdicts)),
               stdout);
}

static void print_tables(const struct diagnosis *diagnosis, enum format format)
{
    static const struct column check_columns[] = {
        {"CHECK", COLUMN_WORD}, {"STATUS", COLUMN_WORD}, {"FOUND", COLUMN_WORD}, {0}};
    static const struct column feature_columns[] = {
        {"FEATURE", COLUMN_WORD}, {"WORKS", COLUMN_WORD}, {"WHY", COLUMN_WORD}, {0}};
    print_paragraph(stdout, format, text_format("kprof " KPROF_VERSION));

    struct sheet sheet = {.columns = check_columns};
    bool has_advice = false;
    vector_each(check, &diagnosis->checks) {
        sheet_add(&sheet, check->name);
        sheet_add(&sheet, statuses[check->status].word);
        sheet_add(&sheet, check->found);
        has_advice |= check->advice != NULL;
    }
    sheet_print(&sheet, stdout, format);

    sheet = (struct sheet){.columns = feature_columns};
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++) {
        struct verdict verdict = verdict_on(diagnosis, feature);
        sheet_add(&sheet, features[feature].title);
        sheet_add(&sheet, statuses[verdict.status].works);
        sheet_add(&sheet, verdict.why);
        free(verdict.why);
    }
    sheet_print(&sheet, stdout, format);

    if (has_advice)
        putchar('\n');
    vector_each(check, &diagnosis->checks)
        if (check->advice)
            print_paragraph(stdout, format, text_format("%s: %s", check->name, check->advice));
}

void diagnosis_print(struct diagnosis *diagnosis, enum format format)
{
    if (format == FORMAT_JSON)
        print_json(diagnosis);
    else
        print_tables(diagnosis, format);
    vector_each(check, &diagnosis->checks) {
        free(check->found);
        json_decref(check->facts);
    }
    free(diagnosis->checks.items);
}
