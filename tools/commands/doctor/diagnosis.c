/* Collects the checks, decides from them whether each feature works, and prints both. */
#include "diagnosis.h"

#include "formats/json.h"
#include "formats/print.h"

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
    enum feature feature;
    enum status status;
    char *why; /* malloc'd; NULL if the feature works */
};

/* A feature has the worst status of the checks it depends on. `why` joins their effects. */
static struct verdict verdict_on(const struct diagnosis *diagnosis, enum feature feature)
{
    struct verdict verdict = {feature, .status = STATUS_OK};
    vector_each(check, &diagnosis->checks) {
        enum status status = check->status < STATUS_MISSING ? check->status : STATUS_MISSING;
        bool applies = check->features >> feature & 1 ||
                       (features[feature].needs_launches && check->features & FOR(LAUNCHES) &&
                        status > STATUS_WARNING);
        if (!applies || !check->effect || status < verdict.status)
            continue;
        if (status > verdict.status) {
            free(verdict.why);
            verdict = (struct verdict){feature, .status = status};
        }
        if (!verdict.why || !strstr(verdict.why, check->effect))
            text_append(&verdict.why, "; ", "%s", check->effect);
    }
    return verdict;
}

/* clang-format off */

#define CHECK_COLUMNS(X)                                                                           \
    X(name, "CHECK", WORDS, IN_ALL, as_text(it->name))                                             \
    X(status, "STATUS", WORDS, IN_ALL, as_text(statuses[it->status].word))                         \
    X(found, "FOUND", WORDS, IN_ALL, take_text(text_valid(it->found)))                             \
    X(advice, NULL, WORDS, IN_JSON, as_text(it->advice))
DEFINE_TABLE(check_table, struct check, CHECK_COLUMNS);

#define VERDICT_COLUMNS(X)                                                                         \
    X(name, NULL, WORDS, IN_JSON, as_text(features[it->feature].key))                              \
    X(title, "FEATURE", WORDS, IN_TEXT, as_text(features[it->feature].title))                      \
    X(works, "WORKS", WORDS, IN_ALL, as_text(statuses[it->status].works))                          \
    X(why, "WHY", WORDS, IN_ALL, as_text(it->why))
DEFINE_TABLE(verdict_table, struct verdict, VERDICT_COLUMNS);

/* clang-format on */

static void print_json(const struct diagnosis *diagnosis, struct value verdicts,
                       const struct view *view)
{
    json_t *checks = json_of_rows(&check_table, STRUCTS(diagnosis->checks), view);
    for (size_t i = 0; i < diagnosis->checks.count; i++)
        json_object_set(json_array_get(checks, i), "facts", diagnosis->checks.items[i].facts);
    json_print(must(json_pack("{si ss so so}", "schema", 1, "version", KPROF_VERSION, "checks",
                              checks, "features", json_of_rows(&verdict_table, verdicts, view))),
               stdout);
}

static void print_tables(const struct diagnosis *diagnosis, struct value verdicts,
                         const struct view *view)
{
    print_paragraph(stdout, view->format, "kprof " KPROF_VERSION);
    print_table(&check_table, STRUCTS(diagnosis->checks), view, stdout);
    print_table(&verdict_table, verdicts, view, stdout);
    FILE *advice = NULL;
    vector_each(check, &diagnosis->checks) {
        if (!check->advice)
            continue;
        advice = advice ? advice : start_paragraphs(stdout, view->format);
        print_paragraph(advice, view->format, "%s: %s", check->name, check->advice);
    }
}

void diagnosis_print(struct diagnosis *diagnosis, enum format format)
{
    struct verdict verdicts[FEATURE_COUNT];
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++)
        verdicts[feature] = verdict_on(diagnosis, feature);
    (format == FORMAT_JSON ? print_json : print_tables)(diagnosis, ARRAY(verdicts),
                                                        &(struct view){.format = format});
    for (enum feature feature = 0; feature < FEATURE_COUNT; feature++)
        free(verdicts[feature].why);
    vector_each(check, &diagnosis->checks) {
        free(check->found);
        json_decref(check->facts);
    }
    free(diagnosis->checks.items);
}
