/* Keeps the kernel names that a program registers with the CUDA runtime. Programs register tens of
 * thousands at start-up and most runs never need one, so registering only appends to a list. */
#pragma once

void record_stub(const void *stub, const char *name, const void *fat_binary);
void record_stub_alias(const void *kernel, const void *stub);
void record_stubs_gone(const void *fat_binary);

/* Needs the lock. */
const char *stub_name(const void *handle);
