/* Asks a question in a child process, which may crash or hang at no cost to us. */
#pragma once

#include <jansson.h>
#include <signal.h>
#include <stdbool.h>

struct probe {
    char *output;    /* both streams */
    json_t *answer;  /* its last line that is a JSON object, or NULL */
    char *failure;   /* NULL when it exited with 0; else such as "crashed (Aborted)" */
    bool is_missing; /* there is no such program */
};

void probe_set_time_limit(double seconds);

/* Both lists end with NULL. The child has none of the user's KPROF_ variables. */
struct probe probe_run(const char *const *command);
/* The same for arguments of kprof itself; with `wants_answer`, none is a failure. */
struct probe probe_self(bool wants_answer, const char *const *arguments);
#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

void probe_need_answer(struct probe *probe);
void probe_free(struct probe *probe);

/* The path of this command. */
const char *own_command(void);
/* Holds Ctrl-C and its like back until the mask that it gives is set again. A probe then stops. */
sigset_t hold_interruptions(void);

/* NULL and 0 where the key is absent. */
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
