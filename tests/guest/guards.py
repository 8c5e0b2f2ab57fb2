"""What keeps the host from harm: each guard, how to take it out, and the test that must notice.

`old` must stand exactly once in `file`, however it is wrapped. `test` is a node of tests/e2e.
"""

from typing import NamedTuple


class Guard(NamedTuple):
    claim: str
    file: str
    old: str
    new: str
    test: str


# Where a wrong deed is put in, since the guard is that nothing does it.
FIRST_LINE_OF_BEGIN = "at_quick_exit(leave_quickly);"
FIRST_LAUNCH = "struct trace_stream driver_describe_stream(CUstream stream) {"
DRIVER_CALL = """#include <dlfcn.h>
#define CALL(name) ((__typeof__(name) *)dlsym(dlopen("libcuda.so.1", RTLD_LAZY), #name))
"""


# fmt: off
LOOK_UPS = [
    Guard("RTLD_NEXT sees the true caller", "hooks/dlsym.c",
          "{found, found ? NULL : linker_next_dlsym()}",
          "{found ? found : linker_next_dlsym()(handle, name), NULL}",
          "test_guest.py::test_rtld_next_starts_after_the_true_caller"),
    Guard("RTLD_DEFAULT sees the true caller", "hooks/dlsym.c",
          "{found, found ? NULL : linker_next_dlsym()}",
          "{found ? found : linker_next_dlsym()(handle, name), NULL}",
          "test_guest.py::test_rtld_default_includes_the_true_callers_scope"),
    Guard("a failed look-up leaves its dlerror", "hooks/dlsym.c",
          "found ? NULL : linker_next_dlsym()", "found || hook ? NULL : linker_next_dlsym()",
          "test_guest.py::test_probe_for_cuda_fails_where_there_is_none"),
    Guard("our own look-ups leave no dlerror", "hooks/linker.c",
          "if (!found) dlerror();", "",
          "test_guest.py::test_look_ups_leave_errno_and_dlerror_as_they_were"),
    Guard("a pending dlerror outlives a call", "hooks/bind.c",
          "all.count == 1 && all.first", "false",
          "test_plugins.py::test_a_pending_dlerror_outlives_the_first_calls"),
    Guard("errno is put back", "src/record/guest.c",
          "errno = saved->error_number;", "",
          "test_guest_limits.py::test_a_trace_that_can_grow_no_more"),
    Guard("repeated look-ups agree", "hooks/catalog.c",
          "if (state->reals[i] == real)", "if (false)",
          "test_guest.py::test_look_ups_leave_errno_and_dlerror_as_they_were"),
    Guard("a longer name does not match", "hooks/catalog.c",
          "same_text(hook->name, name)", "!strncmp(hook->name, name, strlen(hook->name))",
          "test_guest.py::test_only_whole_names_match"),
    Guard("a shorter name does not match", "hooks/catalog.c",
          "same_text(hook->name, name)", "!strncmp(hook->name, name, strlen(name))",
          "test_guest.py::test_only_whole_names_match"),
    Guard("the handle is honoured", "hooks/dlsym.c",
          "RTLD_NEXT) return linker_next_dlsym()(handle, name);",
          "RTLD_NEXT) return linker_find(RTLD_NEXT, name, NULL);",
          "test_launches.py::test_other_drivers"),
    Guard("a forwarding driver counts once", "src/record/state.h",
          "[family]++ == ticket", "[family]++ >= ticket",
          "test_launches.py::test_other_drivers"),
    Guard("a probe for CUDA does not find us", "hooks/hook.h",
          '0, "KPROF"))', '0, "@KPROF"))',
          "test_guest.py::test_probe_for_cuda_fails_where_there_is_none"),
    Guard("dlopen is not wrapped", "hooks/lifetime.c",
          "EXPORTED void _Exit(",
          "EXPORTED void *dlopen(const char *path, int mode) { void *(*next)(const char *, int) ="
          ' linker_find(RTLD_NEXT, "dlopen", NULL); return next(path, mode); }'
          " EXPORTED void _Exit(",
          "test_guest.py::test_dlopen_follows_the_callers_run_path"),
    Guard("we do not wait for the host's dl_iterate_phdr", "hooks/lifetime.c",
          "loader_survey();", "",
          "test_guest_loader.py::test_a_walk_that_waits_for_the_caller[alone]"),
    Guard("nor for a dlopen that waits for it", "src/record/loader.c",
          "if (is_stalled() &&", "if (is_stalled() && false &&",
          "test_guest_loader.py::test_a_walk_that_waits_for_the_caller[with_dlopen]"),
    Guard("but we do for a dlclose, which would unmap what we read", "src/record/loader.c",
          "bool may = !", "bool may = true || !",
          "test_guest_loader.py::test_no_walk_without_a_lock_beside_a_dlclose"),
    Guard("a child passes over what a dlclose left half done", "src/record/process.c",
          "loader_notice_fork();", "",
          "test_guest_loader.py::test_a_child_forked_in_the_middle_of_a_dlclose"),
    Guard("our unwinder does not wait either", "src/record/unwinder.c",
          "walks.is_walking ? objects_each", "false ? objects_each",
          "test_guest_loader.py::test_a_native_stack_under_a_walk_that_waits"),
]

ENTRY_POINTS = [
    Guard("cuGetProcAddress is asked for itself", "hooks/proc_address.c",
          "|| !symbol", '|| !symbol || !__builtin_strcmp(symbol, "cuGetProcAddress")',
          "test_launches.py::test_driver_route"),
    Guard("each version has its own signature", "hooks/catalog.c",
          "hook->since <= version", "false",
          "test_launches.py::test_driver_route"),
    Guard("the per-thread flag is honoured", "hooks/proc_address.c",
          "flags & CU_GET_PROC_ADDRESS_PER_THREAD_DEFAULT_STREAM", "false",
          "test_launches.py::test_driver_route"),
    Guard("a newer variant passes through", "hooks/proc_address.c",
          "version <= NEWEST_KNOWN_DRIVER", "true",
          "test_guest.py::test_unknown_variant_passes_through_and_is_noted"),
    Guard("the report tells of a newer variant", "hooks/proc_address.c",
          "note_unhooked(symbol, version);", ";",
          "test_guest.py::test_unknown_variant_passes_through_and_is_noted"),
    Guard("each answer reaches its own copy", "hooks/catalog.c",
          "hook_parts(hook).thunks[chosen]", "hook_parts(hook).thunks[0]",
          "test_code.py::test_each_of_two_nvrtcs_gets_its_own_calls"),
    Guard("each major version reaches its own runtime", "hooks/bind.c",
          "FIRST_MAJOR + export - 1", "(size_t)FIRST_MAJOR",
          "test_launches.py::test_two_runtimes_in_local_scopes"),
    Guard("a closed plugin's bindings go with it", "hooks/dlsym.c",
          "hooks_drop_unloaded();", ";",
          "test_guest.py::test_plugin_in_a_closed_ones_place_reaches_its_own_runtime"),
]

DRIVER = [
    Guard("a driver function may be missing", "src/record/driver.h",
          "query_ &&query_(", "query_(",
          "test_code.py::test_handles"),
    Guard("names fall back on what the hooks saw", "src/record/kernels.c",
          'name ? name : ""', '""',
          "test_launches.py::test_other_drivers"),
    *(
        Guard(f"we never {deed}", "src/record/driver.c",
              FIRST_LAUNCH, f"{DRIVER_CALL}{FIRST_LAUNCH} {calls};",
              "test_guest.py::test_no_initialising_synchronising_or_work_of_our_own")
        for deed, calls in [
            ("initialise CUDA", "CALL(cuInit)(0)"),
            ("make a context", "CALL(cuDevicePrimaryCtxRetain)(&(CUcontext){0}, 0)"),
            ("synchronise", "CALL(cuCtxSynchronize)()"),
            ("put work in a stream",
             "CUevent event; CALL(cuEventCreate)(&event, 0); CALL(cuEventRecord)(event, stream)"),
        ]
    ),
    Guard("handles are reused after an unload", "src/record/kernels.c",
          "old && old->module == module && (!*name || strcmp(old->name, name) == 0)", "old",
          "test_launches.py::test_threads_that_trade_handles"),
    Guard("handles are reused after a context's end", "src/record/state.h",
          "&shared_state.epoch, 1,", "&shared_state.epoch, 0,",
          "test_code.py::test_handles[context_ends-expected1-]"),
    Guard("tables grow", "src/base/index.c",
          "!grow(index)", "(index->capacity > 32768 || !grow(index))",
          "test_code.py::test_sixty_thousand_modules"),
]

PROCESSES = [
    Guard("a forked child has its own trace", "src/record/process.c",
          "pthread_atfork(note_fork, fork_gate_open, start_over_in_child);", "",
          "test_runs.py::test_forked_child_repeats_no_count"),
    Guard("a forked child frees the lock", "src/record/define.c",
          "lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;", "",
          "test_guest_threads.py::test_fork_and_exec_while_other_threads_launch"),
    Guard("no file without CUDA", "src/record/process.c",
          FIRST_LINE_OF_BEGIN, f"{FIRST_LINE_OF_BEGIN} process_record();",
          "test_runs.py::test_no_file_and_no_word_without_cuda"),
    Guard("equal pids do not collide", "src/trace/writer.c",
          "O_EXCL", "O_TRUNC",
          "test_guest.py::test_equal_pids_in_two_containers"),
    Guard("we hold no descriptor", "src/trace/writer.c",
          "if (fd >= 0) close(fd);", "",
          "test_guest.py::test_program_gets_the_descriptors_it_would_have_had"),
    Guard("the trace is never a standard stream", "src/base/descriptor.c",
          "fd <= STDERR_FILENO", "0",
          "test_plugins.py::test_output_to_a_closed_standard_stream_misses_the_trace"),
    Guard("we grow no file but our own", "src/trace/writer.c",
          "status.st_ino == writer->inode", "1",
          "test_guest_limits.py::test_a_file_of_the_programs_in_the_place_of_our_trace"),
    Guard("the program may change its folder", "src/run/run.c",
          "!asked || *asked != '/'", "false",
          "test_guest.py::test_program_that_changes_folder"),
    Guard("calls may come before our constructor", "src/record/process.c",
          "pthread_once(&once,", "if (id == SETTING_RANGES) pthread_once(&once,",
          "test_guest.py::test_calls_before_our_constructor_and_after_our_destructor"),
    Guard("calls may come after our destructor", "src/record/process.c",
          "static bool announced;", "static bool announced; progress = TRACE_GIVEN_UP;",
          "test_guest.py::test_calls_before_our_constructor_and_after_our_destructor"),
    Guard("an ended thread's memory is freed", "src/record/thread.c",
          "cache_free();", "",
          "test_guest_threads.py::test_ten_thousand_short_lived_threads"),
    Guard("we are no cancellation point", "src/record/guest.c",
          "PTHREAD_CANCEL_DISABLE", "PTHREAD_CANCEL_ENABLE",
          "test_guest_threads.py::test_a_pending_cancellation_waits_for_the_hosts_own_point"),
    Guard("long names get a stack of our own", "src/names/stack.c",
          "need <= BORROW_MAX", "true",
          "test_guest_limits.py::test_a_name_of_512_kib_on_a_stack_of_64"),
    Guard("ASan accepts that we come first", "hooks/lifetime.c",
          "verify_asan_link_order=0", "",
          "test_guest_neighbours.py::test_a_program_built_with_asan_still_finds_its_own_fault"),
]

FAILURES = [
    Guard("disk is reserved before it is mapped", "src/trace/writer.c",
          "posix_fallocate(fd, (off_t)from, (off_t)(to - from))", "ftruncate(fd, (off_t)to)",
          "test_guest_limits.py::test_a_disk_that_fills_up"),
    Guard("the trace stays within the limit on file size", "src/trace/writer.c",
          "limit.rlim_cur < most", "0",
          "test_guest.py::test_no_room_to_grow_stops_the_recording_not_the_program"),
    Guard("a message raises no SIGXFSZ", "src/record/guest.c",
          "sigaddset(&blocked, SIGXFSZ);", "",
          "test_guest_limits.py::test_a_limit_on_file_size_that_also_holds_for_standard_error"),
    Guard("a message raises no SIGPIPE", "src/record/guest.c",
          "sigaddset(&blocked, SIGPIPE);", "",
          "test_guest.py::test_closing_line_into_a_closed_pipe"),
    Guard("a failure is one message", "src/record/define.c",
          "writer.error != earlier_error", "true",
          "test_guest_limits.py::test_a_disk_that_fills_up"),
    Guard("no signal handler", "src/record/guest.c",
          "void message_prepare(void) {", "void message_prepare(void) { signal(SIGBUS, _exit);",
          "test_guest.py::test_signals_and_errno_are_left_alone"),
    Guard("nothing on standard output", "src/record/guest.c",
          "write(STDERR_FILENO", "write(STDOUT_FILENO",
          "test_runs.py::test_one_line_says_where_the_trace_is"),
    Guard("with no trace the program goes on", "src/record/process.c",
          "TRACE_OPEN : TRACE_GIVEN_UP", "TRACE_OPEN : TRACE_OPEN",
          "test_guest_limits.py::test_a_folder_that_may_not_be_written"),
    Guard("with no memory the program goes on", "src/base/index.c",
          "if (!larger.slots)", "if (false)",
          "test_guest_limits.py::test_any_allocation_may_fail"),
    Guard("the report says what is missing", "src/trace/writer.c",
          ": TRACE_GAP_WRITE_FAILED", ": 0",
          "test_guest_limits.py::test_a_disk_that_fills_up"),
]

NVTX = [
    Guard("we become the consumer", "src/record/process.c",
          "offer_to_hear_ranges();", "",
          "test_ranges.py::test_own_total_and_instances"),
    Guard("we listen beside a tool", "hooks/nvtx.c",
          "return listen_with_tool;", "return entry_point;",
          "test_ranges.py::test_libraries_share_a_threads_ranges"),
    Guard("the tool hears everything", "hooks/nvtx.c",
          "(LOAD(tool.name) ?", "(false ?",
          "test_nvtx.py::test_programs_own_ranges_reach_the_tool"),
    Guard("our ranges have their own domain", "src/record/annotate.c",
          'nvtxDomainCreateA("kprof")', "NULL",
          "test_nvtx.py::test_programs_own_ranges_reach_the_tool"),
    Guard("our ranges have registered strings", "src/record/annotate.c",
          "!range.message.registered", "true",
          "test_nvtx.py::test_programs_own_ranges_reach_the_tool"),
]

GUARDS = [*LOOK_UPS, *ENTRY_POINTS, *DRIVER, *PROCESSES, *FAILURES, *NVTX]

# For a build with ThreadSanitizer, which must be what notices.
RACES = [
    Guard("one lock guards the definitions", "src/record/define.c",
          "pthread_mutex_lock(&lock);", "",
          "test_launches.py::test_threads_lose_no_count"),
]
# fmt: on
