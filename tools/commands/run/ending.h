/* Writes into a trace which signal ended its process, and when. The process itself cannot. */
#pragma once

#include "run/run.h"

#include <sys/types.h>

void ending_record(const struct run *run, pid_t pid, int signal, uint64_t at_ns);
