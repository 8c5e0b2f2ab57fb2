/* Switches to a temporary stack with makecontext, and tells AddressSanitizer about the switch. */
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
#define unpoison_stack __asan_unpoison_memory_region
#else
#define announce_switch(...) ((void)0)
#define confirm_switch(...) ((void)0)
#define unpoison_stack(...) ((void)0)
#endif

enum {
    CALLER_STACK_MAX = 24 << 10, /* what a thread with a 64 KiB stack can spare */
    HEAP_MAX = 2 << 20,          /* smaller stacks use malloc, as mmap is slower than the job */
    HEADROOM = 64 << 10,         /* for malloc, lazy binding and the program's signal handlers */
};

struct stack_switch {
    void (*job)(void *);
    void *argument;
    ucontext_t caller;
    ucontext_t callee;
    volatile bool has_switched;
    const void *caller_stack;
    size_t caller_size;
    void *caller_fake_stack;
};

/* makecontext passes only ints, so the pointer comes in halves. */
static void enter(unsigned high, unsigned low)
{
    // NOLINTNEXTLINE(performance-no-int-to-ptr)
    struct stack_switch *state = (struct stack_switch *)(uintptr_t)((uint64_t)high << 32 | low);
    confirm_switch(NULL, &state->caller_stack, &state->caller_size);
    state->job(state->argument);
    announce_switch(NULL, state->caller_stack, state->caller_size);
}

/* Does not use swapcontext, for which ASan prints a warning on the profiled program's stderr. */
static bool run_on(void *stack, size_t size, struct stack_switch *state)
{
    if (getcontext(&state->callee) != 0)
        return false;
    state->callee.uc_stack = (stack_t){.ss_sp = stack, .ss_size = size};
    state->callee.uc_link = &state->caller;
    uint64_t address = (uintptr_t)state;
    makecontext(&state->callee, (void (*)(void))enter, 2, (unsigned)(address >> 32),
                (unsigned)address);
    if (getcontext(&state->caller) != 0)
        return false;
    if (!state->has_switched) {
        state->has_switched = true;
        announce_switch(&state->caller_fake_stack, stack, size);
        setcontext(&state->callee);
        return false;
    }
    confirm_switch(state->caller_fake_stack, NULL, NULL);
    unpoison_stack(stack, size);
    return true;
}

static bool run_on_heap(size_t size, struct stack_switch *state)
{
    void *stack = malloc(size);
    bool ran = stack && run_on(stack, size, state);
    free(stack);
    return ran;
}

static bool run_on_mapping(size_t size, struct stack_switch *state)
{
    size_t guard = (size_t)sysconf(_SC_PAGESIZE);
    char *mapping = mmap(NULL, guard + size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (mapping == MAP_FAILED)
        return false;
    bool ran = mprotect(mapping, guard, PROT_NONE) == 0 && run_on(mapping + guard, size, state);
    munmap(mapping, guard + size);
    return ran;
}

bool stack_run(size_t need, void (*job)(void *), void *argument)
{
    /* guard: own-stack-for-long-names */
    if (need <= CALLER_STACK_MAX) {
        job(argument);
        return true;
    }
    struct stack_switch state = {.job = job, .argument = argument};
    size_t size = (need + HEADROOM) & ~(size_t)0xfff;
    return size <= HEAP_MAX ? run_on_heap(size, &state) : run_on_mapping(size, &state);
}
