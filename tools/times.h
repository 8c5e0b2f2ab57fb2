/* GPU time, the host's copies and waits, and findings, as parts of a report. */
#pragma once

#include "json.h"

/* Both malloc'd; empty where nothing was measured. In CSV they are bare nanoseconds. */
char *time_cell(uint64_t ns, bool is_measured, enum format format);
/* Marked as a lower bound where some of `launches` have no time. */
char *gpu_total_cell(const struct gpu_time *gpu, uint64_t launches, enum format format);

static inline uint64_t gpu_mean_ns(const struct gpu_time *gpu)
{
    return gpu->count ? gpu->total_ns / gpu->count : 0;
}

void print_operations(const struct census *census, enum format format, FILE *out);
void print_findings(const struct census *census, enum format format, FILE *out);

/* Each adds keys to `object`, and returns it. */
json_t *with_gpu_time(json_t *object, const struct gpu_time *gpu);
/* `work` has one for each class, or is NULL where operations are not told apart. */
json_t *with_work(json_t *object, const struct amounts *work);
json_t *with_total_times(json_t *object, const struct census *census);
json_t *with_run_times(json_t *object, const struct census *census);
