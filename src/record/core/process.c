#include "record/core/process.h"

#include "base/descriptor.h"
#include "linker/fork_gate.h"
#include "linker/lookup.h"
#include "linker/objects.h"
#include "record/core/caller_state.h"
#include "record/core/counters.h"
#include "record/core/define.h"
#include "record/core/state.h"
#include "record/core/trace_file.h"
#include "record/cuda/captures.h"
#include "record/cuda/notes.h"
#include "record/ranges/ranges.h"
#include "record/timing/cupti.h"
#include "record/timing/ticks.h"
#include "record/timing/timeline.h"
#include "run/staging.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

enum {
    COMMAND_MAX = 1024
};

BUSY_DATA struct shared_state shared_state = {.epoch = 1, .detour = DETOUR_RANGES};
THREAD_LOCAL struct thread_state this_thread;

static enum {
    TRACE_UNOPENED,
    TRACE_OPEN,
    TRACE_GIVEN_UP
} progress;
static long settings[SETTING_COUNT];
static struct run run;
static uint64_t started_ns;
static bool began_run, run_ended_empty;
static char **arguments; /* from the constructor on */
static bool stands_by;
static pid_t recording_pid;
static pid_t forking_pid; /* set once this process has forked; a child clears its copy */

static uint64_t read_clock(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

uint64_t clock_now_ns(void)
{
    return read_clock(CLOCK_REALTIME);
}

uint64_t clock_steady_ns(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static void note_fork(void)
{
    __atomic_store_n(&forking_pid, getpid(), __ATOMIC_RELAXED);
    epoch_advance(); /* the child must not find its parent's counters in the cache */
    fork_gate_close();
}

static void start_over_in_child(void)
{
    if (!forking_pid)
        return;
    KEEP_CALLER_STATE();
    forking_pid = 0;
    fork_gate_reset();
    objects_after_fork();
    definitions_forget();
    counters_forget();
    epoch_advance();
    shared_state.generation++;
    this_thread.call = 0;
    ranges_forget();
    captures_forget();
    timeline_forget();
    cupti_forget();
    ticks_start();
    started_ns = clock_now_ns();
    recording_pid = 0;
    if (progress == TRACE_OPEN)
        progress = TRACE_UNOPENED;
}

void process_notice_fork(void)
{
    if (unlikely(fork_gate_is_closed()) && LOAD(forking_pid) != getpid())
        start_over_in_child();
}

static void prepare(void)
{
    KEEP_CALLER_STATE();
    /* guard: fork-handlers */
    pthread_atfork(note_fork, fork_gate_open, start_over_in_child);
    if (stands_by) {
        settings[SETTING_DISABLE] = true;
        progress = TRACE_GIVEN_UP;
        return;
    }
    message_prepare();
    began_run = !run_inherit(&run);
    for (enum setting_id id = 0; id < SETTING_COUNT; id++)
        if (!setting_parse(id, setting_text(id), &settings[id]) && began_run)
            message("%s=%.80s: expected %s; using the default", setting_table[id].variable,
                    setting_text(id), setting_expectation(id));
    if (settings[SETTING_DISABLE]) {
        progress = TRACE_GIVEN_UP;
        return;
    }
    if (began_run)
        run_start(&run, arguments);
    ticks_start();
    if (settings[SETTING_TIMELINE])
        __atomic_fetch_or(&shared_state.detour, DETOUR_TIMELINE, __ATOMIC_SEQ_CST);
    if (settings[SETTING_STACKS])
        __atomic_fetch_or(&shared_state.detour, DETOUR_STACKS, __ATOMIC_SEQ_CST);
    started_ns = clock_now_ns();
}

long process_setting(enum setting_id id)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    /* A preload that wraps what `prepare` calls may come back to us. All is off until then. */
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

static bool is_one_of(const char *program, const char *names)
{
    const char *name = basename(program);
    name += *name == '-'; /* a login shell */
    return word_position(names, name, strlen(name)) >= 0;
}

static bool is_interactive_shell(int argc, char **argv)
{
    if (argc < 1 || !is_one_of(argv[0], "ash|bash|csh|dash|fish|ksh|mksh|nu|sh|tcsh|zsh"))
        return false;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i];
        if (strcmp(word, "--rcfile") == 0 || strcmp(word, "--init-file") == 0)
            i++;
        else if (word[0] != '-')
            return false;
        else if (word[1] != '-' && strchr(word, 'i'))
            return true;
    }
    return isatty(STDIN_FILENO);
}

bool process_records_ranges(void)
{
    return process_setting(SETTING_RANGES) && !process_setting(SETTING_DISABLE);
}

static void offer_to_hear_ranges(void)
{
    const char *self = linker_own_path();
    if (process_records_ranges() && !variable_text(NVTX_TOOL_VARIABLE) && self)
        environment_put(NVTX_TOOL_VARIABLE, self);
}

void process_disable(void)
{
    stands_by = true;
}

static void leave_on_exit(int status, void *unused)
{
    (void)unused;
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
    if (process_setting(SETTING_DISABLE))
        return;
    /* guard: no-trace-at-start */
    at_quick_exit(leave_quickly);
    /* Made before main, and tied to no library, this runs after all destructors. */
    on_exit(leave_on_exit, NULL);
    /* guard: become-nvtx-tool */
    offer_to_hear_ranges();

    /* These close standard error before we could speak, so the program that they start does. */
    bool is_herald = run.herald == getpid() || run.herald == RUN_HERALD_WANTED;
    if (is_herald)
        run.herald = argc > 0 && is_one_of(argv[0], "timeout|xargs|find|flock") ? RUN_HERALD_WANTED
                                                                                : getpid();

    /* Each command typed into a shell is a run of its own, unless `kprof run` started the shell. */
    if (run.herald && is_interactive_shell(argc, argv)) {
        environment_put(RUN_VARIABLE, NULL);
    } else if (is_herald || !secure_getenv(RUN_VARIABLE)) {
        char description[RUN_TEXT_MAX];
        run_describe(&run, description);
        environment_put(RUN_VARIABLE, description);
    }
}

void process_end(void)
{
    KEEP_CALLER_STATE();
    pid_t pid = getpid(); /* a vfork child shares our memory, and not our trace */
    if (LOAD(recording_pid) == pid) {
        ticks_measure_rate();
        __atomic_store_n(&record_header()->exited, 1, __ATOMIC_RELEASE);
    }

    /* guard: record-after-destructor */
    static bool announced;
    if (run.herald == pid && LOAD(progress) != TRACE_GIVEN_UP && !settings[SETTING_QUIET] &&
        !__atomic_exchange_n(&announced, true, __ATOMIC_RELAXED)) {
        if (run_has_trace(&run))
            last_message(RUN_CLOSING_LINE, run.folder);
        else
            __atomic_store_n(&run_ended_empty, true, __ATOMIC_RELAXED);
    }
}

void process_leave(int status)
{
    process_end();
    KEEP_CALLER_STATE();
    pid_t pid = getpid();
    bool has_own = LOAD(recording_pid) == pid;
    static pid_t left;
    if ((!has_own && run.herald != pid) || __atomic_exchange_n(&left, pid, __ATOMIC_RELAXED) == pid)
        return;
    if (has_own) {
        __atomic_store_n(&record_header()->exit_status, (uint8_t)status, __ATOMIC_RELAXED);
        trace_file_move_in();
    }
    /* Frameworks end their workers with a signal. */
    if (run.herald == pid && !LOAD(run_ended_empty) && staging_collect(run.folder).failed)
        last_message("cannot move a trace into %s; `kprof collect` on this node tries again",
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
    static char scratch[PATH_MAX]; /* the host's stack may be small */
    struct utsname system = {0};
    uname(&system);
    ssize_t length = readlink("/proc/self/exe", scratch, PATH_MAX);
    struct trace_process process = {
        .run_id = run.id,
        .start_id = run.start_id,
        .started_ns = started_ns,
        .pid = (uint32_t)getpid(),
        .rank = run_rank(),
        .stacks = settings[SETTING_STACKS],
        .gpu_time = settings[SETTING_GPU_TIME],
        .timeline = settings[SETTING_TIMELINE],
        .cold = run.cold,
        .host = define_text(system.nodename),
        .command = define_command(),
        .program = length > 0 ? define_string(scratch, (size_t)length) : 0,
    };
    append(TRACE_PROCESS, &process, sizeof process);
}

static bool open_trace(void)
{
    if (!trace_file_open(&run, (size_t)settings[SETTING_MAX_MB] << 20))
        return false;
    define_process();
    ticks_define();
    wrapper_notes_define();
    __atomic_store_n(&recording_pid, getpid(), __ATOMIC_RELEASE);
    return true;
}

bool process_record(void)
{
    process_notice_fork();
    if (__atomic_load_n(&progress, __ATOMIC_ACQUIRE) == TRACE_UNOPENED &&
        !process_setting(SETTING_DISABLE)) {
        KEEP_CALLER_STATE();
        LOCKED();
        if (progress == TRACE_UNOPENED)
            __atomic_store_n(
                &progress,
                /* guard: trace-may-not-open */ open_trace() ? TRACE_OPEN : TRACE_GIVEN_UP,
                __ATOMIC_RELEASE);
    }
    return __atomic_load_n(&progress, __ATOMIC_ACQUIRE) == TRACE_OPEN;
}

bool process_can_record(void)
{
    return !process_setting(SETTING_DISABLE) && LOAD(progress) != TRACE_GIVEN_UP;
}
