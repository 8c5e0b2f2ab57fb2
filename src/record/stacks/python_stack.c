/* Records the Python stack of the current call. PyTorch's autograd threads have none of their own,
 * so they get the stack of the "waiter": the thread that waits for them in backward(). */
#include "record/stacks/python_stack.h"

#include "base/span.h"
#include "names/python.h"
#include "record/core/context.h"
#include "record/core/define.h"
#include "record/stacks/cpython.h"

#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

#define AUTOGRAD_THREAD "pt_autograd"
#define PACKAGE_FILE "/__init__.py"

enum {
    MOST_THREADS = 4096,
    MOST_SKIPPED_SEARCHES = 1024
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
} worker;

static uint64_t digest_frames(struct python_reader *reader, uintptr_t thread, uint64_t digest)
{
    struct python_frame frame;
    bool more = cpython_first_frame(reader, thread, &frame);
    for (size_t depth = 0; more && depth < PYTHON_DEEPEST; depth++) {
        uint64_t identity = reader->through_kernel ? 0 : cpython_code_identity(frame.code);
        digest = digest_mix(digest_mix(digest, frame.code + (identity << 1)), frame.position);
        more = cpython_next_frame(reader, &frame);
    }
    return digest;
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

static uintptr_t find_waiter(struct python_reader *reader, uintptr_t own)
{
    struct python_frame frame;
    if (worker.waiter && cpython_first_frame(reader, worker.waiter, &frame) &&
        frame.code == worker.code && frame.position == worker.position)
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
    return waiter;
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

struct python_stack python_stack_find(void)
{
    struct python_stack stack = {0};
    if (!cpython_is_readable())
        return stack;
    struct python_reader reader; /* Its large block is left uninitialised, for speed. */
    reader.through_kernel = reader.met_bad_address = false;
    reader.block_address = 0;
    stack.own = cpython_own_thread();
    stack.digest = digest_frames(&reader, stack.own, 0);

    /* A custom backward function gives an autograd thread frames, and it still has a waiter. */
    if (is_autograd_thread() || !stack.digest) {
        reader.through_kernel = true;
        stack.waiter = find_waiter(&reader, stack.own);
        stack.digest = digest_frames(&reader, stack.waiter, stack.digest ^ (stack.waiter != 0));
    }
    return stack;
}

/* Finds where the module's name starts in `file`: at the outermost folder that is a package. */
static size_t module_start(const char *file)
{
    const char *installed = names_python_installed_path(file);
    if (installed)
        return installed - file;
    const char *start = basename(file);
    char *probe = malloc(strlen(file) + sizeof PACKAGE_FILE);
    while (probe && start > file + 1) {
        memcpy(mempcpy(probe, file, start - 1 - file), PACKAGE_FILE, sizeof PACKAGE_FILE);
        if (access(probe, F_OK) != 0)
            break;
        for (start--; start > file && start[-1] != '/';)
            start--;
    }
    free(probe);
    return start - file;
}

/* This overwrites `file`. */
static trace_ref define_module(trace_ref file_ref, char *file)
{
    trace_ref module = memo_get(MEMO_MODULE_OF_FILE, &file_ref, sizeof file_ref);
    if (module)
        return module;
    char *name = file + module_start(file);
    size_t length = strlen(name);
    if (length > strlen(PACKAGE_FILE) && span_ends_with(span_of(name), PACKAGE_FILE))
        length -= strlen(PACKAGE_FILE);
    else if (length > 3 && span_ends_with(span_of(name), ".py"))
        length -= 3;
    for (char *slash = name; (slash = strchr(slash, '/'));)
        *slash = '.';
    module = define_string(name, length);
    memo_set(MEMO_MODULE_OF_FILE, &file_ref, sizeof file_ref, module);
    return module;
}

static bool define_frames(uintptr_t thread, bool inferred, trace_ref *context)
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
        struct trace_frame record = {.file = define_text(location.file),
                                     .function = define_text(location.function),
                                     .line = location.line};
        record.module = define_module(record.file, location.file);
        python_location_free(&location);
        *context = context_node((struct trace_context){*context, TRACE_CONTEXT_PYTHON,
                                                       define(TRACE_FRAME, &record, sizeof record),
                                                       inferred ? TRACE_FRAME_INFERRED : 0});
        whole = *context;
    }
    free(work);
    return whole;
}

trace_ref python_stack_define(const void *python_stack, trace_ref parent)
{
    const struct python_stack *stack = python_stack;
    LOCKED();
    bool whole =
        define_frames(stack->waiter, true, &parent) && define_frames(stack->own, false, &parent);
    return whole ? parent : 0;
}
