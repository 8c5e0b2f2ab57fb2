/* Follows PyTorch's operators, and links each autograd node to the forward call that made it. */
#pragma once

#include "record/frameworks/operator_call.h"

void record_operator_begin(const struct operator_call *call);
/* `next_node` is the number that the thread's next autograd node will get. */
void record_operator_end(const void *token, uint64_t next_node);
void autograd_after_fork(void);
