/* The census as JSON. docs/reports.md gives the keys, which never go away. */
#pragma once

#include "query.h"

#include <jansson.h>
#include <stdio.h>

#define NUMBER(value) ((json_int_t)(value))

/* An object with the schema, exactness, notes, totals and processes. */
json_t *json_of_run(const struct census *census);
json_t *json_of_texts(const text_list *texts);
json_t *json_of_symbols(const kernel_list *kernels);
json_t *json_of_build(const struct census *census, const struct build *build);
json_t *json_of_load(const struct census *census, const struct load *load);
/* Null for COUNT_UNKNOWN. */
json_t *json_of_count(uint64_t count);
/* Takes over the malloc'd `text`. */
json_t *json_take_text(char *text);
/* Prints and frees. */
void json_print(json_t *document, FILE *out);

void print_report_json(const struct census *census, const struct query *query, FILE *out);
