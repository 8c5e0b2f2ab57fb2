/* Parses the options that commands share, and reads the census that they ask for. */
#pragma once

#include "census/load/inputs.h"
#include "census/tables/dimensions.h"
#include "census/tables/table.h"

#include <argp.h>

struct query {
    struct census_options options;
    enum format format;
    size_t top;       /* 0 for all */
    uint64_t last_ns; /* of --last, or 0 */
    path_list since;  /* saved reports to subtract */
};

/* These are children for a command's parser. Each takes a struct query as its input. */
extern const struct argp
    query_reading_options;                     /* --filter --origin --own --after --phase --range */
extern const struct argp query_output_options; /* those, --format and --top */
extern const struct argp query_grouping_options; /* --by --sort */
extern const struct argp query_by_option;
extern const struct argp query_format_options; /* --format --top --own */
extern const struct argp query_since_option, query_last_option;

/* Returns the position of `word` among `choices`. Ends the program if it is not there. */
long choice_of(const char *option, const char *choices, const char *word);
/* These end it on bad text too. A duration is in nanoseconds. */
size_t parse_limit(const char *option, const char *text);
uint64_t parse_duration(const char *option, const char *text);

/* Returns the traces of the runs that the user named, or else of the newest. Ends the program on
 * bad input. */
path_list query_find_traces(char **runs, int count);
/* Sets the query's stretch from --last, and returns the stretch before that one. */
struct stretch query_resolve_last(struct query *query, const path_list *traces);
/* Reads `traces`. If none is readable, it says so and returns false. */
bool query_read(struct census *census, struct query *query, const path_list *traces);
/* Finds and reads the traces, and applies --last and --since. Ends the program on bad input. */
void query_read_runs(struct census *census, struct query *query, char **runs, int count);
void query_free(struct query *query);

static inline struct view query_view(const struct query *query, const struct census *census)
{
    const struct dimension *by = query->options.by;
    return (struct view){census, query->format, query->top, .subject = by ? by->name : NULL};
}
