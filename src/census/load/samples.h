/* Estimates GPU times from the samples of --sample, and adds the GPU's idle gaps. */
#pragma once

#include "census/load/reader.h"

/* Call this while the counters are still those of the whole run. */
void samples_remember_means(struct reader *reader);
/* The mean of a part of the record's samples, from that part's two sums. */
double samples_mean(const struct trace_samples *record, uint64_t weighted_ns, uint64_t weights);
void read_samples(struct reader *reader);
/* Call this after all GPU times. `most_ns` is how long the process's GPUs were idle in all. */
void read_idle_gaps(struct reader *reader, uint64_t most_ns);

/* The row that has the time of a cell's whole graph replays, or NULL if its subject is no graph. */
struct kernel *graph_kernel(struct reader *reader, const struct trace_cell *cell);
