/* Declares the tables about code that is made at run time: compiles, links and loads. */
#pragma once

#include "census/tables/table.h"

/* The rows of the first four are struct build. `build_table` lists compiles and links together. */
extern const struct table compile_table, framework_compile_table, link_table, build_table,
    load_table;

/* A compile, link or load, in a list that has all three. */
struct code_event {
    const struct event *event;
    const struct build *build; /* one of these two is NULL */
    const struct load *load;
};

typedef VECTOR(struct code_event) code_event_list;

/* Returns the builds and then the loads that match --filter, --phase and --range. Free `items`. */
code_event_list code_events(const struct census *census);

/* The rows for `compile_table`, `framework_compile_table`, `link_table` and `load_table`. */
struct code_lists {
    row_list compiles, framework_compiles, links, loads;
};

struct code_lists code_lists_of(const struct code_event *events, size_t count);
void code_lists_free(struct code_lists *lists);

static inline struct value event_launches(const struct event *event)
{
    return known_if(!event->has_unknown_code, as_count(event->launches));
}
