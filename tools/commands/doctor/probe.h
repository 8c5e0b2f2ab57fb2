/* Runs the probes of `kprof doctor`. A probe is a child process that answers one question, so that
 * a crash or a hang there does not stop the doctor. */
#pragma once

#include "commands/commands.h"

#include <jansson.h>
#include <signal.h>
#include <stdbool.h>

struct probe {
    char *output;    /* stdout and stderr together */
    json_t *answer;  /* its last line that is a JSON object, or NULL */
    char *failure;   /* NULL if it exited with 0; else a phrase such as "crashed (Aborted)" */
    bool is_missing; /* there is no such program */
};

void probe_set_time_limit(double seconds);

/* Runs `command`, which ends with NULL, without the user's KPROF_ variables, and waits for it. The
 * result, and all that it points to, lives until probes_free. */
struct probe *probe_run(const char *const *command);
void probes_free(void);
/* Makes it a failure if the probe printed no JSON object. Returns `probe`. */
struct probe *probe_require_answer(struct probe *probe);

#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL})
/* Runs kprof itself with these arguments, and requires an answer. */
#define PROBE_SELF(...) probe_require_answer(probe_run(STRINGS(own_command(), __VA_ARGS__)))

/* Blocks SIGINT and the other signals that end a command, so that the caller can clean up first. A
 * running probe stops when one is pending. Returns the mask to restore. */
sigset_t block_interruptions(void);

/* These read one key of an answer, and return NULL, 0 or false if it is absent. */
static inline const char *text_at(const json_t *object, const char *key)
{
    return json_string_value(json_object_get(object, key));
}

static inline json_int_t number_at(const json_t *object, const char *key)
{
    return json_integer_value(json_object_get(object, key));
}

static inline bool is_true_at(const json_t *object, const char *key)
{
    return json_is_true(json_object_get(object, key));
}
