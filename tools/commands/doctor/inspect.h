/* What kprof finds out as its own probe: `kprof doctor --inspect TOPIC [ARGUMENT]`. */
#pragma once

#define INSPECT(...) "doctor", "--inspect", __VA_ARGS__

/* Prints one line of JSON, and ends the process. */
_Noreturn void inspect(const char *topic, const char *argument);
