/* Finds and reads the GPU core dump of a trace's process. */
#include "census/load/stages.h"

void read_core_dump(struct reader *reader)
{
    (void)reader;
}
