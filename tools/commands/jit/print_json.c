/* kprof jit --format json */
#include "jit.h"
#include "json.h"

static json_t *json_of_cost(struct cost cost, bool is_defined)
{
    return is_defined
               ? json_pack("{sI sI}", "count", (json_int_t)cost.count, "ns", (json_int_t)cost.ns)
               : json_null();
}

static json_t *json_of_names(const kernel_list *kernels)
{
    json_t *list = json_array();
    vector_each(kernel, kernels)
        json_array_append_new(list,
                              json_pack("{ss ss sI sI}", "symbol", (*kernel)->symbol, "label",
                                        (*kernel)->label, "variants", (json_int_t)(*kernel)->builds,
                                        "sources", (json_int_t)(*kernel)->sources));
    return list;
}

static const char *list_of(const struct entry *entry)
{
    return entry->load ? "loads" : entry->build->compiler == TRACE_NVRTC ? "compiles" : "links";
}

/* Takes over `value`. */
static void print_value(const char *before, json_t *value, size_t flags)
{
    char *text = must(json_dumps(value, flags));
    /* Embedded members end with the line break that would stand before the brace. */
    size_t length = strlen(text);
    printf("%s%.*s", before, (int)(length - (text[length - 1] == '\n')), text);
    free(text);
    json_decref(value);
}

/* A row at a time: as one tree, 60,000 of them take 200 MB and most of the command's time. */
static void print_rows(const struct census *census, const entry_list *entries, size_t shown,
                       const char *list)
{
    bool any = false;
    printf("\n  \"%s\": [", list);
    for (const struct entry *entry = entries->items; shown--; entry++) {
        if (strcmp(list_of(entry), list) != 0)
            continue;
        print_value(any ? ",\n    " : "\n    ",
                    entry->load ? json_of_load(census, entry->load)
                                : json_of_build(census, entry->build),
                    0);
        any = true;
    }
    fputs(any ? "\n  ]," : "],", stdout);
}

static json_t *json_of_waste(const struct census *census, const struct waste *waste)
{
    return json_pack("{so so so so so so}", "repeated", json_of_cost(waste->repeated, true),
                     "never_launched", json_of_cost(waste->unused, true), "no_kernels",
                     json_of_cost(waste->kernelless, true), "late_compiles",
                     json_of_cost(waste->late_compiles, census->late_is_defined), "late_loads",
                     json_of_cost(waste->late_loads, census->late_is_defined), "many_variants",
                     json_of_names(&waste->many_variants));
}

void print_ledger_json(const struct census *census, const entry_list *entries, size_t shown,
                       const struct waste *waste)
{
    const size_t members_only = JSON_INDENT(2) | JSON_EMBED;
    print_value("{", json_of_run(census), members_only);
    putchar(',');
    print_rows(census, entries, shown, "compiles");
    print_rows(census, entries, shown, "links");
    print_rows(census, entries, shown, "loads");
    print_value("",
                json_pack("{so so}", "waste", json_of_waste(census, waste), "vague_names",
                          json_of_names(&waste->vague_names)),
                members_only);
    puts("\n}");
}
