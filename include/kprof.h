/* Lets a C or C++ program mark phases, pause kprof and read its launch count.
 *
 * There is nothing to link. Without the preload each function does nothing, and the program runs as
 * before. All of them may be called from any thread, and act on the whole process. */
#ifndef KPROF_H
#define KPROF_H

#ifdef __cplusplus
extern "C" {
#endif

/* The preload defines these. Call the functions below instead. */
__attribute__((weak, visibility("default"))) void kprof_api_phase(const char *name);
__attribute__((weak, visibility("default"))) void kprof_api_pause(int paused);
__attribute__((weak, visibility("default"))) long long kprof_api_launch_count(void);

/* In position-dependent code the linker would resolve a missing weak symbol to null at link time.
 * So its address is read from the GOT, where the dynamic linker can still fill it in. */
#if defined(__x86_64__) && !defined(__PIC__)
#define KPROF_FIND_(pointer, symbol) \
    __asm__("movq " #symbol "@GOTPCREL(%%rip), %0\n\t.weak " #symbol : "=r"(pointer))
#elif defined(__aarch64__) && !defined(__PIC__)
#define KPROF_FIND_(pointer, symbol)                                                             \
    __asm__("adrp %0, :got:" #symbol "\n\tldr %0, [%0, :got_lo12:" #symbol "]\n\t.weak " #symbol \
            : "=r"(pointer))
#else
#define KPROF_FIND_(pointer, symbol) ((pointer) = (symbol))
#endif

/* Starts a phase, which lasts until the next one. A null name only ends the current phase. From the
 * phase "steady" on, compiles and loads are reported as late. */
static __inline__ void kprof_phase(const char *name)
{
    void (*phase)(const char *);
    KPROF_FIND_(phase, kprof_api_phase);
    if (phase)
        phase(name);
}

static __inline__ void kprof_set_paused_(int paused)
{
    void (*set)(int);
    KPROF_FIND_(set, kprof_api_pause);
    if (set)
        set(paused);
}

/* Launches, compiles and loads are not recorded from here to kprof_resume. Pauses do not nest. */
static __inline__ void kprof_pause(void)
{
    kprof_set_paused_(1);
}

static __inline__ void kprof_resume(void)
{
    kprof_set_paused_(0);
}

/* Returns the number of kernel launches of this process so far, including those of graph replays.
 * Returns -1 if kprof is not recording. */
static __inline__ long long kprof_launch_count(void)
{
    long long (*count)(void);
    KPROF_FIND_(count, kprof_api_launch_count);
    return count ? count() : -1;
}

#undef KPROF_FIND_

#ifdef __cplusplus
}
#endif

#endif
