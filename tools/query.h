/* What a user asks of some traces: the options that commands share, and the census they give. */
#pragma once

#include "census/census.h"
#include "census/inputs.h"

#include <argp.h>

enum format {
    FORMAT_TABLE,
    FORMAT_JSON,
    FORMAT_CSV,
    FORMAT_MARKDOWN
};

struct query {
    struct census_options options;
    enum format format;
    size_t top;      /* 0 for all */
    path_list since; /* saved reports to subtract */
};

/* Children for a command's parser; each takes a struct query as its input. */
extern const struct argp
    query_reading_options;                     /* --filter --origin --own --after --phase --range */
extern const struct argp query_output_options; /* those, --format and --top */
extern const struct argp query_grouping_options; /* --by --sort */
extern const struct argp query_by_option;
extern const struct argp query_since_option;

/* The position of `word` among `choices`; ends the program when it is none. */
long choice_of(const char *option, const char *choices, const char *word);
/* These end it on bad text too. A duration is in nanoseconds. */
size_t parse_limit(const char *option, const char *text);
uint64_t parse_duration(const char *option, const char *text);
const char *group_key_name(enum group_key key);

/* Reads `traces`; false, with a message, when none is readable. */
bool query_read(struct census *census, struct query *query, const path_list *traces);
/* The same for the runs that a user named, or the newest, less --since. Ends the program on bad
 * input. */
void query_read_runs(struct census *census, struct query *query, char **runs, int count);
void query_free(struct query *query);

/* Whether a row is within --top, given how many went before it. */
static inline bool query_has_room(const struct query *query, size_t shown)
{
    return !query->top || shown < query->top;
}
