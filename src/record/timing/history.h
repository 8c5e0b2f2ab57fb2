/* Keeps how much each counter grew in each second, and in longer intervals further back. */
#pragma once

#include "trace/format.h"

#include <stdbool.h>

void history_start(void);
void history_stop(void);
void history_after_fork(void);
void history_on_timer(uint64_t now_ns);

/* Needs the lock. */
void history_note_launch(void);
/* The GPU is not idle while it runs these, so the busy share must know of them. */
void history_note_paused_launch(void);
/* Whether `kprof sample` has asked for samples at this time. */
bool history_wants_samples(uint64_t now_ns);
