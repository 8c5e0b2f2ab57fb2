/* Lists the recorder's features. To add one, add a row here. */
#include "record/core/feature.h"
#include "record/core/timer.h"
#include "record/cuda/allocations.h"
#include "record/cuda/captures.h"
#include "record/cuda/collectives.h"
#include "record/cuda/core_dumps.h"
#include "record/cuda/notes.h"
#include "record/cuda/repeats.h"
#include "record/cuda/synced.h"
#include "record/cuda/thread_calls.h"
#include "record/frameworks/autograd.h"
#include "record/frameworks/frameworks.h"
#include "record/ranges/ranges.h"
#include "record/stacks/stack.h"
#include "record/timing/cupti.h"
#include "record/timing/history.h"
#include "record/timing/sampling.h"
#include "record/timing/ticks.h"
#include "record/timing/timeline.h"

const struct feature features[] = {
    {"tick rate", ticks_start, ticks_measure_rate, ticks_after_fork, ticks_on_timer},
    {"sampling", sampling_start, sampling_stop, sampling_after_fork, sampling_on_timer},
    {"history", history_start, history_stop, history_after_fork, history_on_timer},
    {"notes", notes_start, NULL, NULL, NULL},
    {"graph captures", NULL, NULL, captures_after_fork, NULL},
    {"repeats", NULL, NULL, repeats_after_fork, NULL},
    {"thread calls", NULL, NULL, thread_calls_after_fork, NULL},
    {"synced streams", NULL, NULL, synced_after_fork, NULL},
    {"allocations", NULL, NULL, allocations_after_fork, NULL},
    {"memory ledger", NULL, NULL, ledger_after_fork, ledger_on_timer},
    {"collectives", NULL, NULL, collectives_after_fork, NULL},
    {"core dumps", core_dumps_start, NULL, NULL, NULL},
    {"ranges", NULL, NULL, ranges_after_fork, NULL},
    {"stacks", stack_start, NULL, NULL, NULL},
    {"frameworks", frameworks_start, NULL, frameworks_after_fork, NULL},
    {"autograd", NULL, NULL, autograd_after_fork, NULL},
    {"timeline", timeline_start, NULL, timeline_after_fork, NULL},
    {"GPU time", NULL, NULL, cupti_after_fork, NULL},
    {"timer", timer_start, NULL, timer_after_fork, NULL},
    {0},
};
