/* Lists the recorder's features. To add one, add a row here. */
#include "record/core/feature.h"
#include "record/cuda/captures.h"
#include "record/cuda/notes.h"
#include "record/cuda/repeats.h"
#include "record/ranges/ranges.h"
#include "record/stacks/stack.h"
#include "record/timing/cupti.h"
#include "record/timing/ticks.h"
#include "record/timing/timeline.h"

const struct feature features[] = {
    {"tick rate", ticks_start, ticks_measure_rate, ticks_after_fork},
    {"notes", notes_start, NULL, NULL},
    {"graph captures", NULL, NULL, captures_after_fork},
    {"repeats", NULL, NULL, repeats_after_fork},
    {"ranges", NULL, NULL, ranges_after_fork},
    {"stacks", stack_start, NULL, NULL},
    {"timeline", timeline_start, NULL, timeline_after_fork},
    {"GPU time", NULL, NULL, cupti_after_fork},
    {NULL, NULL, NULL, NULL},
};
