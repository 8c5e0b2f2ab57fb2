/* Numbers the sets of compiler options, so that a table need not repeat their long lines. */
#include "commands/jit/option_sets.h"

#include "base/span.h"
#include "formats/print.h"

enum {
    WORTH_SHARING = 60 /* characters */
};

static bool is_option(const struct build_part *part)
{
    return part->role == TRACE_PART_OPTION && part->text;
}

/* Texts come from the census's pool, so equal ones are one pointer. */
static char *joined(const struct build *build, const struct index *shared, bool want_shared)
{
    struct text text = {0};
    vector_each(part, &build->parts) {
        if (is_option(part) && !!index_find(shared, digest_of_pointer(part->text)) == want_shared) {
            text_add(&text, span_of(text.length ? " " : ""));
            text_add(&text, span_of(part->text));
        }
    }
    return must(text_finish(&text));
}

char *options_text(const struct build *build)
{
    return build ? joined(build, &(struct index){0}, false) : text_format("%s", "");
}

char *option_sets_refer(struct option_sets *sets, const struct build *build)
{
    char *text = options_text(build);
    if (!*text)
        return text;
    union index_value *slot = SLOT(&sets->numbers, digest_of_text(text));
    free(text);
    if (!slot->number) {
        *APPEND(&sets->examples) = build;
        slot->number = sets->examples.count;
    }
    return text_format("[%zu]", (size_t)slot->number);
}

static struct index options_in_all(const struct option_sets *sets)
{
    struct index streaks = {0};
    struct index shared = {0};
    for (size_t i = 0; i < sets->examples.count; i++) {
        vector_each(part, &sets->examples.items[i]->parts) {
            uint64_t *streak = &SLOT(&streaks, digest_of_pointer(part->text))->number;
            if (is_option(part) && *streak == i && ++*streak == sets->examples.count)
                SLOT(&shared, digest_of_pointer(part->text));
        }
    }
    index_free(&streaks);
    return shared;
}

static void print_legend(const struct option_sets *sets, enum format format)
{
    struct index shared = options_in_all(sets);
    char *common = joined(sets->examples.items[0], &shared, true);
    if (sets->examples.count == 1 || strlen(common) < WORTH_SHARING)
        index_free(&shared);

    putchar('\n');
    for (size_t i = 0; i < sets->examples.count; i++) {
        char *own = joined(sets->examples.items[i], &shared, false);
        print_paragraph(stdout, format, "[%zu] %s", i + 1, *own ? own : "(no more)");
        free(own);
    }
    if (shared.count)
        print_paragraph(stdout, format, "[all] %s", common);
    free(common);
    index_free(&shared);
}

void option_sets_print(struct option_sets *sets, enum format format)
{
    if (sets->examples.count)
        print_legend(sets, format);
    free(sets->examples.items);
    index_free(&sets->numbers);
}
