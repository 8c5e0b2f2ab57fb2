/* Implements the hidden `kprof doctor --inspect TOPIC [ARGUMENT]`. The doctor runs it as a probe,
 * for work that may crash or hang, such as loading the driver. */
#pragma once

#define INSPECT(...) "doctor", "--inspect", __VA_ARGS__

/* Prints the answer as one line of JSON, and exits. */
_Noreturn void inspect(const char *topic, const char *argument);
