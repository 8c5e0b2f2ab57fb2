/* Prints the command's messages on standard error. */
#include "base/complain.h"

#include "base/text.h"

#include <stdio.h>

void complain(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = text_format_list(format, arguments);
    va_end(arguments);
    char *line = text_printable(text);
    fprintf(stderr, "kprof: %s\n", line);
    free(line);
    free(text);
}
