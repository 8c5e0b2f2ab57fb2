/* Declares the tables of `kprof why`. */
#pragma once

#include "census/tables/table.h"

/* Their rows are the census, struct process, struct suspect and struct story. */
extern const struct table why_table, process_state_table, suspect_table, urgent_story_table;

/* Whether a report leads with it. */
static inline bool story_is_urgent(const struct story *story)
{
    return story->state <= STATE_BLOCKED;
}
