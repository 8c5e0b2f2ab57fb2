/* Records the Python stack of the current call. PyTorch's autograd threads have none of their own,
 * so they get the stack of the "waiter": the thread that waits for them in backward(). */
#include "record/stacks/python_stack.h"

#include "base/clock.h"
#include "base/span.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/stacks/cpython.h"
#include "record/stacks/python_frames.h"

#include <stdlib.h>
#include <sys/prctl.h>

#define AUTOGRAD_THREAD "pt_autograd"

enum {
    MOST_THREADS = 4096,
    MOST_SKIPPED_SEARCHES = 1024,
    REST_FACTOR = 16,
    LONGEST_REST_NS = 1000000,
};

/* What the calling thread knows about its waiter. */
static THREAD_LOCAL struct {
    enum {
        ROLE_UNKNOWN,
        ROLE_AUTOGRAD,
        ROLE_OTHER
    } role;
    uintptr_t waiter, code, position; /* the last waiter, and the call in which it waited */
    uint32_t backoff, skips_left;     /* searches to skip, which doubles while none succeeds */
    uint64_t addresses, content;      /* two digests of the waiter's stack */
    uint64_t content_until_ns;
} worker;

enum digest_kind {
    BY_ADDRESS,
    BY_IDENTITY,
    BY_CONTENT
};

ALWAYS_INLINE uint64_t digest_frames(struct python_reader *reader, struct python_frame frame,
                                     enum digest_kind kind)
{
    uint64_t digest = 0;
    bool more = true;
    for (size_t depth = 0; more && depth < PYTHON_DEEPEST; depth++) {
        if (kind == BY_ADDRESS)
            digest = digest_mix(digest_mix(digest, frame.code), frame.position);
        else
            digest =
                digest_mix(digest, kind == BY_IDENTITY ? cpython_frame_identity(reader, &frame)
                                                       : cpython_frame_content(reader, &frame));
        more = cpython_next_frame(reader, &frame);
    }
    return digest;
}

ALWAYS_INLINE uint64_t digest_thread(struct python_reader *reader, uintptr_t thread,
                                     enum digest_kind kind)
{
    struct python_frame frame;
    return cpython_first_frame(reader, thread, &frame) ? digest_frames(reader, frame, kind) : 0;
}

/* Addresses are reused, so only the content tells stacks apart. But another thread's takes several
 * system calls a frame. So we trust equal addresses for a moment, in which the waiter can hardly
 * return, drop its code, make other code and call backward() again. */
static uint64_t digest_waiter(struct python_reader *reader, struct python_frame first)
{
    uint64_t addresses = digest_frames(reader, first, BY_ADDRESS);
    uint64_t start = clock_ns(CLOCK_MONOTONIC);
    if (addresses != worker.addresses || start >= worker.content_until_ns) {
        worker.addresses = addresses;
        /* It is mixed again, to differ from the same frames on the thread itself. */
        worker.content = digest_mix(digest_frames(reader, first, BY_CONTENT), 1);
        uint64_t end = clock_ns(CLOCK_MONOTONIC);
        uint64_t rest = REST_FACTOR * (end - start);
        worker.content_until_ns = end + (rest < LONGEST_REST_NS ? rest : LONGEST_REST_NS);
    }
    return worker.content;
}

static bool is_in_backward(struct python_reader *reader, const struct python_frame *frame)
{
    struct python_location location;
    if (!cpython_locate(reader, frame, &location))
        return false;
    const char *dot = strrchr(location.function, '.');
    bool found = span_is_one_of(span_of(dot ? dot + 1 : location.function),
                                "_engine_run_backward backward grad");
    python_location_free(&location);
    return found;
}

/* Finds the thread that is in a backward call. If there is none, an autograd thread takes the only
 * thread that has frames. */
static uintptr_t search_waiter(struct python_reader *reader, uintptr_t own)
{
    uintptr_t only = 0;
    size_t with_frames = 0;
    uintptr_t thread = cpython_next_thread(reader, 0);
    for (size_t i = 0; thread && i < MOST_THREADS;
         i++, thread = cpython_next_thread(reader, thread)) {
        struct python_frame frame;
        if (thread == own || !cpython_first_frame(reader, thread, &frame))
            continue;
        if (is_in_backward(reader, &frame)) {
            worker.waiter = thread;
            worker.code = frame.code;
            worker.position = frame.position;
            return thread;
        }
        only = thread;
        with_frames++;
    }
    return worker.role == ROLE_AUTOGRAD && with_frames == 1 ? only : 0;
}

/* Also gives the waiter's first frame, since finding that takes several system calls. */
static uintptr_t find_waiter(struct python_reader *reader, uintptr_t own,
                             struct python_frame *first)
{
    if (worker.waiter && cpython_first_frame(reader, worker.waiter, first) &&
        first->code == worker.code && first->position == worker.position)
        return worker.waiter;
    if (worker.skips_left) {
        worker.skips_left--;
        return 0;
    }
    uintptr_t waiter = search_waiter(reader, own);
    if (waiter || worker.role == ROLE_AUTOGRAD)
        worker.backoff = 0;
    else if (worker.backoff < MOST_SKIPPED_SEARCHES)
        worker.backoff = 2 * worker.backoff + 1;
    worker.skips_left = worker.backoff;
    return cpython_first_frame(reader, waiter, first) ? waiter : 0;
}

static bool is_autograd_thread(void)
{
    if (worker.role == ROLE_UNKNOWN) {
        char name[16] = "";
        prctl(PR_GET_NAME, name);
        worker.role = strncmp(name, AUTOGRAD_THREAD, strlen(AUTOGRAD_THREAD)) == 0 ? ROLE_AUTOGRAD
                                                                                   : ROLE_OTHER;
    }
    return worker.role == ROLE_AUTOGRAD;
}

/* The reader's large block is left uninitialised, for speed. */
static void start_reading(struct python_reader *reader)
{
    reader->through_kernel = reader->met_bad_address = false;
    reader->block_address = 0;
}

struct python_stack python_stack_find(bool with_waiter)
{
    struct python_stack stack = {0};
    if (!cpython_is_readable())
        return stack;
    struct python_reader reader;
    start_reading(&reader);
    stack.own = cpython_own_thread();
    stack.digest = digest_thread(&reader, stack.own, BY_IDENTITY);

    /* A custom backward function gives an autograd thread frames, and it still has a waiter. */
    if (with_waiter && (is_autograd_thread() || !stack.digest)) {
        reader.through_kernel = true;
        struct python_frame first;
        stack.waiter = find_waiter(&reader, stack.own, &first);
        stack.waiter_digest = stack.waiter ? digest_waiter(&reader, first) : 0;
        stack.digest += stack.waiter_digest;
    }
    return stack;
}

uint64_t python_stack_content(const struct python_stack *stack)
{
    struct python_reader reader;
    start_reading(&reader);
    return digest_thread(&reader, stack->own, BY_CONTENT) + stack->waiter_digest;
}

static bool define_frames(uintptr_t thread, bool inferred, trace_ref *context, uint32_t calls,
                          bool *folded)
{
    struct {
        struct python_reader reader;
        struct python_frame frames[PYTHON_DEEPEST];
    } *work = thread ? calloc(1, sizeof *work) : NULL;
    if (!work)
        return !thread;
    work->reader.through_kernel = inferred;
    size_t depth = 0;
    struct python_frame frame;
    for (bool more = cpython_first_frame(&work->reader, thread, &frame);
         more && depth < PYTHON_DEEPEST; more = cpython_next_frame(&work->reader, &frame))
        work->frames[depth++] = frame;

    bool whole = true;
    while (whole && depth--) {
        struct python_location location;
        if (!cpython_locate(&work->reader, &work->frames[depth], &location))
            continue;
        struct trace_context node = {*context, TRACE_CONTEXT_PYTHON,
                                     python_frame_define(&location, calls, folded),
                                     inferred ? TRACE_FRAME_INFERRED : 0};
        python_location_free(&location);
        *context = node.name ? context_node(node) : 0;
        whole = *context;
    }
    free(work);
    return whole;
}

trace_ref python_stack_define(const struct python_stack *stack, trace_ref parent, uint32_t calls,
                              bool *folded)
{
    LOCKED();
    bool whole = define_frames(stack->waiter, true, &parent, calls, folded) &&
                 define_frames(stack->own, false, &parent, calls, folded);
    return whole ? parent : 0;
}
