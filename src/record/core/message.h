/* Prints the preload's messages to stderr, without raising a signal or blocking for long. */
#pragma once

/* Remembers which file stderr is, so that we never write to one that the program puts there. */
void message_prepare(void);
__attribute__((format(printf, 1, 2))) void message(const char *format, ...);
/* For use at exit, by one thread. It needs little stack, so it works in a signal handler. */
__attribute__((format(printf, 1, 2))) void last_message(const char *format, ...);
