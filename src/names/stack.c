#include "names/stack.h"

#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <ucontext.h>
#include <unistd.h>

#if defined(__SANITIZE_ADDRESS__)
#define HAVE_ASAN 1
#elif defined(__has_feature)
#if __has_feature(address_sanitizer)
#define HAVE_ASAN 1
#endif
#endif

#ifdef HAVE_ASAN
#include <sanitizer/asan_interface.h>
#define announce_switch __sanitizer_start_switch_fiber
#define confirm_switch __sanitizer_finish_switch_fiber
#define forget_frames __asan_unpoison_memory_region
#else
#define announce_switch(...) ((void)0)
#define confirm_switch(...) ((void)0)
#define forget_frames(...) ((void)0)
#endif

enum {
    BORROW_MAX = 24 << 10, // what a thread with 64 KiB can spare
    HEAP_MAX = 2 << 20,    // malloc reuses its pages; a fresh mapping costs more than the job
    HEADROOM = 64 << 10,   // for malloc, lazy binding and the host's signal handlers
};

struct excursion {
    void (*job)(void *);
    void *argument;
    ucontext_t home;
    ucontext_t away;
    volatile bool left;
    const void *home_stack;
    size_t home_size;
    void *home_fake_stack;
};

// makecontext passes only ints, so the pointer comes in halves.
static void enter(unsigned high, unsigned low)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    struct excursion *trip = (struct excursion *)(uintptr_t)((uint64_t)high << 32 | low);
    confirm_switch(NULL, &trip->home_stack, &trip->home_size);
    trip->job(trip->argument);
    announce_switch(NULL, trip->home_stack, trip->home_size);
}

// Avoids swapcontext, on which ASan prints a warning into the host's stderr.
static bool run_on(void *stack, size_t size, struct excursion *trip)
{
    if (getcontext(&trip->away) != 0)
        return false;
    trip->away.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    trip->away.uc_link = &trip->home;
    uint64_t address = (uintptr_t)trip;
    makecontext(&trip->away, (void (*)(void))enter, 2, (unsigned)(address >> 32),
                (unsigned)address);
    if (getcontext(&trip->home) != 0)
        return false;
    if (!trip->left) {
        trip->left = true;
        announce_switch(&trip->home_fake_stack, stack, size);
        setcontext(&trip->away);
        return false;
    }
    confirm_switch(trip->home_fake_stack, NULL, NULL);
    forget_frames(stack, size);
    return true;
}

static bool run_on_heap(size_t size, struct excursion *trip)
{
    void *stack = malloc(size);
    bool ran = stack && run_on(stack, size, trip);
    free(stack);
    return ran;
}

static bool run_on_mapping(size_t size, struct excursion *trip)
{
    size_t guard = (size_t)sysconf(_SC_PAGESIZE);
    char *mapping = mmap(NULL, guard + size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    bool ran = mprotect(mapping, guard, PROT_NONE) == 0 && run_on(mapping + guard, size, trip);
    munmap(mapping, guard + size);
    return ran;
}

bool stack_run(size_t need, void (*job)(void *), void *argument)
{
    /* guard: own-stack-for-long-names */
    if (need <= BORROW_MAX) {
        job(argument);
        return true;
    }
    struct excursion trip = {.job = job, .argument = argument};
    size_t size = (need + HEADROOM) & ~(size_t)0xfff;
    return size <= HEAP_MAX ? run_on_heap(size, &trip) : run_on_mapping(size, &trip);
}
