/* Records NCCL's communicators and collectives. */
#include "record/cuda/collectives.h"

void collectives_after_fork(void)
{
}
