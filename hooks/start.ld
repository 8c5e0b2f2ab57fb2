/* What every process runs and reads as it starts and ends, next to the tables that the dynamic
   linker has just read. The kernel maps a file in runs of 16 pages, and each run costs. */
SECTIONS {
    kprof_start : {
        KEEP(*(SORT_NONE(.fini)))
        *crtbegin*.o(.text*)
        *libc_nonshared.a:*(.text*)
        *lifetime.c.o(.text* .rodata*)
        *lookup.c.o(.text* .rodata*)
        *wrappers.c.o(.text* .rodata*)
        *dlsym.c.o(.text* .rodata*)
        *loader.c.o(.text* .rodata*)
        *objects.c.o(.text* .rodata*)
        *fork_gate.c.o(.text* .rodata*)
        *process.c.o(.text* .rodata*)
        *caller_state.c.o(.text* .rodata*)
        *ticks.c.o(.text* .rodata*)
        *run.c.o(.text* .rodata*)
        *settings.c.o(.text* .rodata*)
        *staging.c.o(.text* .rodata*)
        *folder.c.o(.text* .rodata*)
        *descriptor.c.o(.text* .rodata*)
        *index.c.o(.text* .rodata*)
    }
} INSERT BEFORE .text;
