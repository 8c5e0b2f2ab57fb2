/* Prints the command's messages on standard error. */
#pragma once

#include <stdlib.h>

enum {
    EXIT_BAD_CALL = 2
};

/* Prints one line. Control characters in the user's text are escaped. */
__attribute__((format(printf, 1, 2))) void complain(const char *format, ...);

#define FAIL(...) (complain(__VA_ARGS__), exit(EXIT_BAD_CALL))
