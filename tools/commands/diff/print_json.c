/* kprof diff --format json. docs/diff.md gives the keys, which never go away. */
#include "commands/diff/print.h"
#include "commands/diff/rules.h"
#include "json.h"

enum {
    SCHEMA = 1
};

static json_t *json_of_side(const struct diff *diff, enum side side)
{
    const struct census *census = diff->comparison.sides[side];
    const struct totals *totals = &census->totals;
    return json_pack("{so sb ss? sI sI sI sI sI}", "path",
                     json_take_text(text_valid(diff->paths[side])), "exact", census->exact, "since",
                     census->since, "launches", NUMBER(totals->launches), "kernels",
                     NUMBER(totals->kernels), "compiles", NUMBER(totals->compiles), "loads",
                     NUMBER(totals->loads), "processes", NUMBER(census->processes.count));
}

static json_t *json_of_subject(const struct comparison *comparison, const change_list *rows,
                               const struct change *row)
{
    if (rows == &comparison->groups)
        return json_pack("{ss}", "key", row->name);
    if (rows == &comparison->compiles)
        return json_pack(
            "{ss so}", "label", row->name, "late",
            json_of_count(comparison->sides[NEW]->late_is_defined ? row->late : COUNT_UNKNOWN));
    return json_pack("{ss so ss ss ss?}", "symbol", row->kernel->symbol, "name",
                     json_take_text(kernel_full_name(row->kernel)), "label", row->name, "origin",
                     row->kernel->origin, "line", row->line);
}

static json_t *json_of_rows(const struct diff *diff, const change_list *rows)
{
    json_t *list = json_array();
    vector_each(row, rows) {
        if (!row->is_shown || !query_has_room(&diff->query, json_array_size(list)))
            continue;
        json_t *object = must(json_of_subject(&diff->comparison, rows, row));
        json_object_update_new(
            object, json_pack("{ss sI sI sI}", "status", status_name(change_status(row)), "old",
                              NUMBER(row->counts[OLD]), "new", NUMBER(row->counts[NEW]), "change",
                              NUMBER(growth_of(row->counts))));
        json_array_append_new(list, object);
    }
    return list;
}

static json_t *json_of_gate(const struct diff *diff)
{
    const struct gate *gate = &diff->gate;
    if (!gate_has_rules(gate))
        return json_null();
    json_t *rules = json_array();
    for (enum rule_kind kind = 0; kind < RULE_KINDS; kind++) {
        if (!gate->rules[kind].text)
            continue;
        char *reason = rule_reason(gate, kind, &diff->comparison);
        json_array_append_new(rules, json_pack("{ss ss so}", "rule", gate->rules[kind].text,
                                               "verdict", verdict_name(gate->rules[kind].verdict),
                                               "reason", json_take_text(text_valid(reason))));
        free(reason);
    }
    return json_pack("{ss so}", "verdict", verdict_name(gate->verdict), "rules", rules);
}

void print_diff_json(const struct diff *diff)
{
    const struct comparison *comparison = &diff->comparison;
    json_t *document =
        must(json_pack("{si sb so so so so so so}", "schema", SCHEMA, "exact",
                       comparison->sides[OLD]->exact && comparison->sides[NEW]->exact, "notes",
                       json_of_texts(&comparison->notes), "gate", json_of_gate(diff), "old",
                       json_of_side(diff, OLD), "new", json_of_side(diff, NEW), "kernels",
                       json_of_rows(diff, &comparison->kernels), "compiles",
                       json_of_rows(diff, &comparison->compiles)));
    if (diff->query.options.by) {
        json_object_set_new(document, "by", json_string(group_key_name(diff->query.options.by)));
        json_object_set_new(document, "groups", json_of_rows(diff, &comparison->groups));
    }
    json_print(document, stdout);
}
