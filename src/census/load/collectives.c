/* Adds up NCCL's collectives, and finds the ranks that are behind. */
#include "census/load/stages.h"

void read_collectives(struct reader *reader)
{
    (void)reader;
}

void collectives_finish(struct census *census)
{
    (void)census;
}

void collectives_free(struct collectives *collectives)
{
    (void)collectives;
}
