/* Exports folded stacks for flame graphs: a line has ranges, frames, a kernel and a weight. */
#include "census/tables/grouping.h"
#include "formats/export.h"

struct line {
    char *stack;
    uint64_t weight;
};

/* A semicolon would start a new frame. */
static void put_frame(FILE *stack, const char *name)
{
    char *text = text_printable(name);
    for (char *at = text; (at = strchr(at, ';'));)
        *at = ':';
    fprintf(stack, "%s;", text);
    free(text);
}

static void put_path(FILE *stack, const struct group *group)
{
    if (!group || group->is_placeholder)
        return;
    put_path(stack, group->parent);
    put_frame(stack, group->name);
}

static char *stack_of(const struct fact *fact)
{
    char *text = NULL;
    size_t size = 0;
    FILE *stack = must(open_memstream(&text, &size));
    put_path(stack, fact->keys[BY_RANGE]);
    put_path(stack, fact->keys[BY_STACK]);
    put_path(stack, fact->keys[BY_CALL]);
    put_frame(stack, fact->kernel->label);
    fclose(stack);
    must(text);
    text[size - 1] = '\0';
    /* A number before the weight would be read as the first of two weights. */
    char *space = strrchr(text, ' ');
    if (space && !space[1 + strspn(space + 1, "0123456789.")])
        *space = '_';
    return text;
}

static int compare_lines(const void *a, const void *b)
{
    return strcmp(((const struct line *)a)->stack, ((const struct line *)b)->stack);
}

const char *export_folded(const struct export *export)
{
    struct census *census = export->census;
    VECTOR(struct line) lines = {0};
    vector_each(each, &census->facts) {
        const struct fact *fact = *each;
        uint64_t weight = census->gpu.count ? fact->gpu.total_ns : fact->launches;
        if (fact->kernel && weight)
            *APPEND(&lines) = (struct line){stack_of(fact), weight};
    }
    vector_sort(&lines, compare_lines);
    vector_each(line, &lines) {
        if (line + 1 < lines.items + lines.count && compare_lines(line, line + 1) == 0)
            line[1].weight += line->weight;
        else
            fprintf(export->out, "%s %llu\n", line->stack, (unsigned long long)line->weight);
        free(line->stack);
    }
    free(lines.items);
    if (census->gpu.count)
        census_note(census, "The weights are nanoseconds of GPU time.");
    note_estimates(census);
    return NULL;
}
