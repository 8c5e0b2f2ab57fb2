/* Finds the line of a bytecode offset in CPython's line tables. Both give -1 for "no line". */
#pragma once

#include <stddef.h>
#include <stdint.h>

int line_in_table_3_10(const uint8_t *table, size_t size, int first_line, size_t offset);
int line_in_table_3_11(const uint8_t *table, size_t size, int first_line, size_t offset);
