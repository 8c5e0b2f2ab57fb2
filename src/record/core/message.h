/* Prints the preload's messages to stderr, without raising a signal or blocking for long. */
#pragma once

/* Remembers which file stderr is, so that we never write to one that the program puts there. */
void message_prepare(void);
/* It normally needs little stack, so it also works on the small stack of a signal handler. */
__attribute__((format(printf, 1, 2))) void message(const char *format, ...);
