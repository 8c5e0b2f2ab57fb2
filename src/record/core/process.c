/* Manages the recorder over the life of the process: settings, opening the trace, fork and exit. */
#include "record/core/process.h"

#include "base/descriptor.h"
#include "base/span.h"
#include "linker/objects.h"
#include "record/core/caller_state.h"
#include "record/core/context.h"
#include "record/core/counters.h"
#include "record/core/define.h"
#include "record/core/dump_variables.h"
#include "record/core/environment.h"
#include "record/core/feature.h"
#include "record/core/fork.h"
#include "record/core/message.h"
#include "record/core/trace_file.h"
#include "run/child_environment.h"
#include "run/job.h"
#include "run/missing.h"
#include "run/staging.h"
#include "trace/faults.h"

#include <fcntl.h>
#include <stdlib.h>
#include <sys/utsname.h>
#include <unistd.h>

enum {
    COMMAND_MAX = 1024
};

#define CALL_FEATURES(function)                                                \
    for (const struct feature *feature = features; feature->name; feature++) { \
        if (feature->function)                                                 \
            feature->function();                                               \
    }

static enum {
    TRACE_UNOPENED,
    TRACE_OPEN,
    TRACE_GIVEN_UP
} progress;
static long settings[SETTING_COUNT];
static struct run run;
static struct moment started;
static bool began_run, run_ended_empty, is_disabled, is_shared;
static char **arguments; /* NULL until the constructor has run */
static pid_t recording_pid;
static struct trace_rank *recorded_rank;

static void reset_in_child(void)
{
    objects_after_fork();
    record_after_fork();
    counters_after_fork();
    context_after_fork();
    CALL_FEATURES(after_fork);
    started = moment_now();
    recording_pid = 0;
    if (progress == TRACE_OPEN)
        progress = TRACE_UNOPENED;
}

static void read_settings(void)
{
    message_prepare();
    began_run = !run_inherit(&run);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (!setting_parse(id, setting_text(id), &settings[id]) && began_run)
            message("%s=%.80s: expected %s; using the default", setting_table[id].variable,
                    setting_text(id), setting_expectation(id));
    /* A dump names a kernel, and only a stack tells which of its launches that was. */
    settings[SETTING_STACKS] |= settings[SETTING_CORE] ? TRACE_STACKS_PYTHON : 0;
    /* Layers, the lines of a backward pass and autotuning are all read from the Python stack. */
    settings[SETTING_STACKS] |= settings[SETTING_FRAMEWORKS] ? TRACE_STACKS_PYTHON : 0;
}

static void prepare(void)
{
    KEEP_CALLER_STATE();
    fork_watch(reset_in_child);
    if (is_disabled)
        settings[SETTING_DISABLE] = true;
    else
        read_settings();
    if (settings[SETTING_DISABLE])
        progress = TRACE_GIVEN_UP;
    else if (began_run)
        run_start(&run, arguments);
    started = moment_now();
}

long process_setting(enum setting_id id)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* Another preload may wrap a function that `prepare` calls, and call a hook from there. It
     * then sees the settings that are read so far, and 0 for the rest. */
    static THREAD_LOCAL volatile bool is_asking;
    if (!is_asking) {
        is_asking = true;
        /* guard: prepare-on-first-use */
        pthread_once(&once, prepare);
        is_asking = false;
    }
    return settings[id];
}

bool process_began_run(void)
{
    return began_run;
}

struct moment process_started(void)
{
    return started;
}

bool process_records_ranges(void)
{
    return process_setting(SETTING_RANGES) && !process_setting(SETTING_DISABLE);
}

void process_disable(void)
{
    is_disabled = true;
}

static void leave_on_exit(int status, UNUSED void *data)
{
    process_leave(status);
}

static void leave_quickly(void)
{
    process_leave(0);
}

void process_begin(int argc, char **argv)
{
    KEEP_CALLER_STATE();
    arguments = argv;
    dump_variables_set(&run, process_setting(SETTING_CORE) && !process_setting(SETTING_DISABLE));
    if (process_setting(SETTING_DISABLE))
        return;
    /* guard: no-trace-at-start */
    at_quick_exit(leave_quickly);
    /* This runs after all destructors, as it is registered before main and for no library. */
    on_exit(leave_on_exit, NULL);
    if (process_records_ranges()) {
        /* guard: become-nvtx-tool */
        environment_become_nvtx_tool();
    }
    if (process_setting(SETTING_FRAMEWORKS))
        environment_add_python_hooks();
    environment_share_run(&run, argc, argv);
    is_shared = child_has_preload(environ) && child_variable(environ, RUN_VARIABLE);
}

const struct run *process_shared_run(void)
{
    return is_shared ? &run : NULL;
}

void process_end(void)
{
    KEEP_CALLER_STATE();
    pid_t pid = getpid(); /* A vfork child shares our memory, but not our trace. */
    if (LOAD(recording_pid) == pid) {
        CALL_FEATURES(stop);
        STORE_RELEASE(record_header()->exited, 1);
    }

    /* guard: record-after-destructor */
    static bool announced;
    if (run.printer_pid == pid && LOAD(progress) != TRACE_GIVEN_UP && !settings[SETTING_QUIET] &&
        !__atomic_exchange_n(&announced, true, __ATOMIC_RELAXED)) {
        bool has_trace = run_has_trace(&run);
        const char *fault = has_trace ? fault_name(run_fault(&run)) : NULL;
        if (fault)
            message(RUN_FAULT_LINE, fault, run.folder);
        else if (has_trace)
            message(RUN_CLOSING_LINE, run.folder);
        else
            STORE(run_ended_empty, true);
    }
}

void process_leave(int status)
{
    process_end();
    KEEP_CALLER_STATE();
    pid_t pid = getpid();
    bool has_own = LOAD(recording_pid) == pid;
    static pid_t left;
    if ((!has_own && run.printer_pid != pid) ||
        __atomic_exchange_n(&left, pid, __ATOMIC_RELAXED) == pid)
        return;
    if (has_own) {
        STORE(record_header()->exit_status, (uint8_t)status);
        trace_file_move_in();
    }
    if (run.printer_pid == pid)
        missing_collect(&run);
    /* Frameworks kill their workers, which then cannot move their own traces. */
    if (run.printer_pid == pid && !LOAD(run_ended_empty) && staging_collect(run.folder).failed)
        message("cannot move a trace into %s; `kprof collect` on this node tries again",
                run.folder);
}

static trace_ref define_command(void)
{
    char command[COMMAND_MAX];
    int fd = descriptor_open("/proc/self/cmdline", O_RDONLY);
    ssize_t length = fd < 0 ? -1 : read(fd, command, sizeof command);
    if (fd >= 0)
        close(fd);
    while (length > 0 && !command[length - 1])
        length--;
    if (length <= 0)
        return define_text(program_invocation_name);
    for (ssize_t i = 0; i < length; i++)
        if (!command[i])
            command[i] = ' ';
    return define_string(command, (size_t)length);
}

static void define_process(void)
{
    static char scratch[PATH_MAX]; /* The calling thread's stack may be small. */
    struct utsname system = {0};
    uname(&system);
    ssize_t length = readlink("/proc/self/exe", scratch, PATH_MAX);
    struct trace_rank place = job_rank();
    struct trace_process process = {
        .run_id = run.id,
        .start_id = run.start_id,
        .started_ns = started.wall_ns,
        .pid = (uint32_t)getpid(),
        .rank = place.rank,
        .stacks = settings[SETTING_STACKS],
        .gpu_time = settings[SETTING_GPU_TIME],
        .timeline = settings[SETTING_TIMELINE],
        .cold = run.cold,
        .host = define_text(system.nodename),
        .command = define_command(),
        .program = length > 0 ? define_string(scratch, (size_t)length) : 0,
    };
    append(TRACE_PROCESS, &process, sizeof process);
    if (!began_run && run.command[0]) {
        struct trace_run_command typed = {define_text(run.command)};
        append(TRACE_RUN_COMMAND, &typed, sizeof typed);
    }
    trace_ref ref = append(TRACE_RANK, &place, sizeof place);
    recorded_rank = ref ? record_body(ref) : NULL;
    append(TRACE_ENDING, &(struct trace_ending){0}, sizeof(struct trace_ending));
}

void process_set_variable(const char *name)
{
    struct span variable = {name, strcspn(name, "=")};
    if (!span_ends_with(variable, "RANK") && !span_ends_with(variable, "WORLD_SIZE"))
        return;
    KEEP_CALLER_STATE();
    if (LOAD_ACQUIRE(recording_pid) == getpid() && recorded_rank)
        *recorded_rank = job_rank();
}

static bool open_trace(void)
{
    int error = trace_file_open(&run, (size_t)settings[SETTING_MAX_MB] << 20);
    if (error) {
        char *only_name[] = {program_invocation_name, NULL};
        missing_leave(&run, error, arguments ? arguments : only_name, run.printer_pid != getpid());
        return false;
    }
    define_process();
    CALL_FEATURES(start);
    STORE_RELEASE(recording_pid, getpid());
    return true;
}

bool process_record(void)
{
    fork_check();
    if (LOAD_ACQUIRE(progress) == TRACE_UNOPENED && !process_setting(SETTING_DISABLE)) {
        KEEP_CALLER_STATE();
        LOCKED();
        if (progress == TRACE_UNOPENED)
            STORE_RELEASE(progress, /* guard: trace-may-not-open */ open_trace() ? TRACE_OPEN
                                                                                 : TRACE_GIVEN_UP);
    }
    return LOAD_ACQUIRE(progress) == TRACE_OPEN;
}

bool process_can_record(void)
{
    return !process_setting(SETTING_DISABLE) && LOAD(progress) != TRACE_GIVEN_UP;
}
