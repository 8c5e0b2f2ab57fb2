/* Records NCCL's communicators and collectives. */
#pragma once

void collectives_after_fork(void);
