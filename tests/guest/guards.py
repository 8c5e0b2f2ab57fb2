"""What keeps the profiled program safe: each guard, how to remove it, and the test that must fail.

`marker` is the NAME of a comment `/* guard: NAME */` in the source. `edit` changes the code after
it (see markers.py), and inserts a fault where the guard is that nothing does it. `test` is a node
of tests/e2e.
"""

from collections.abc import Callable
from typing import NamedTuple

from markers import insert, operand, statement, value


class Guard(NamedTuple):
    claim: str
    marker: str
    edit: Callable[[str, int], str]
    test: str


DROP = statement(";")
CALL_DLSYM = insert("if (!found) return (struct route){linker_next_dlsym()(handle, name), NULL};")
DLOPEN_HOOK = """__attribute__((visibility("default"))) void *dlopen(const char *path, int mode)
{
    return ((__typeof__(dlopen) *)dlsym(RTLD_NEXT, "dlopen"))(path, mode);
}"""
DRIVER_CALL = """void *dlopen(const char *, int), *dlsym(void *, const char *);
#define CALL(name) ((__typeof__(name) *)dlsym(dlopen("libcuda.so.1", 1 /* RTLD_LAZY */), #name))
"""


# fmt: off
LOOK_UPS = [
    Guard("RTLD_NEXT sees the true caller", "dlsym-jumps", CALL_DLSYM,
          "test_guest.py::test_rtld_next_starts_after_the_true_caller"),
    Guard("RTLD_DEFAULT sees the true caller", "dlsym-jumps", CALL_DLSYM,
          "test_guest.py::test_rtld_default_includes_the_true_callers_scope"),
    Guard("a failed look-up leaves its dlerror", "dlsym-jumps",
          insert("if (hook) return (struct route){found, NULL};"),
          "test_guest.py::test_probe_for_cuda_fails_where_there_is_none"),
    Guard("our own look-ups leave no dlerror", "clear-own-dlerror", DROP,
          "test_guest.py::test_look_ups_leave_errno_and_dlerror_as_they_were"),
    Guard("a pending dlerror outlives a call", "one-definition-needs-no-dlsym", operand("false"),
          "test_plugins.py::test_a_pending_dlerror_outlives_the_first_calls"),
    Guard("errno is put back", "restore-errno", DROP,
          "test_guest_limits.py::test_a_trace_that_can_grow_no_more"),
    Guard("repeated look-ups agree", "same-thunk-again", value("false"),
          "test_guest.py::test_look_ups_leave_errno_and_dlerror_as_they_were"),
    Guard("a longer name does not match", "whole-name",
          value("!strncmp(hook->name, name, strlen(hook->name))"),
          "test_guest.py::test_only_whole_names_match"),
    Guard("a shorter name does not match", "whole-name",
          value("!strncmp(hook->name, name, strlen(name))"),
          "test_guest.py::test_only_whole_names_match"),
    Guard("the handle is honoured", "search-the-handle",
          value("linker_find(RTLD_NEXT, name, NULL)"),
          "test_launches.py::test_other_drivers"),
    Guard("a forwarding driver counts once", "innermost-counts", value("(OLD) || true"),
          "test_launches.py::test_other_drivers"),
    Guard("a probe for CUDA does not find us", "no-default-version", operand('"@" OLD'),
          "test_guest.py::test_probe_for_cuda_fails_where_there_is_none"),
    Guard("dlopen is not wrapped", "no-dlopen-hook", insert(DLOPEN_HOOK),
          "test_guest.py::test_dlopen_follows_the_callers_run_path"),
    Guard("we do not wait for the program's dl_iterate_phdr", "no-glibc-lock",
          insert("int stop() { return 1; } dl_iterate_phdr(stop, NULL);"),
          "test_guest_loader.py::test_a_walk_that_waits_for_the_caller[alone]"),
    Guard("nor for a dlopen that waits for it", "no-glibc-lock",
          insert("dladdr(dladdr, &(Dl_info){0});"),
          "test_guest_loader.py::test_a_walk_that_waits_for_the_caller[with_dlopen]"),
    Guard("a hook may be called on top of our own list's lock", "list-lock-nests",
          operand("(OLD, true)"),
          "test_guest_loader.py::test_a_preload_that_looks_up_cuda_from_inside_mmap"),
    Guard("an object that is being unloaded is not read directly", "kernel-copies",
          insert("if (from) return memcpy(to, (const void *)from, size);"),
          "test_guest_loader.py::test_a_child_forked_in_the_middle_of_a_dlclose"),
    Guard("process_vm_readv may be forbidden", "seccomp-may-kill", value("false"),
          "test_guest_loader.py::test_where_process_vm_readv_is_refused"),
    Guard("with no list of objects the calls still arrive", "dlsym-without-a-list", operand("true"),
          "test_guest_loader.py::test_where_the_list_cannot_be_read_at_all"),
    Guard("program headers may be anywhere in the file", "headers-from-file", value("false"),
          "test_guest_loader.py::test_a_library_whose_program_headers_are_at_the_end_of_its_file"),
    Guard("an unload may bypass our dlclose", "notice-unseen-dlclose", value("index == count"),
          "test_guest_loader.py::test_memory_in_the_place_of_a_library_that_was_closed_unseen"),
    Guard("the unwinder notices such an unload too", "unwinder-notices-unseen-dlclose",
          value("false"),
          "test_guest_loader.py::"
          "test_a_native_stack_through_a_library_in_the_place_of_one_closed_unseen"),
    Guard("our unwinder does not wait either", "unwinder-uses-our-list", operand("false"),
          "test_guest_loader.py::test_a_native_stack_under_a_walk_that_waits"),
]

ENTRY_POINTS = [
    Guard("cuGetProcAddress is asked for itself", "hook-every-answer",
          value('OLD || !__builtin_strcmp(symbol, "cuGetProcAddress")'),
          "test_launches.py::test_driver_route"),
    Guard("each version has its own signature", "variant-by-version", operand("false"),
          "test_launches.py::test_driver_route"),
    Guard("the per-thread flag is honoured", "per-thread-flag", operand("false"),
          "test_launches.py::test_driver_route"),
    Guard("a newer variant passes through", "known-variants-only", operand("true"),
          "test_guest.py::test_unknown_variant_passes_through_and_is_noted"),
    Guard("the report tells of a newer variant", "note-newer-variant", DROP,
          "test_guest.py::test_unknown_variant_passes_through_and_is_noted"),
    Guard("each answer reaches its own copy", "thunk-for-each-copy", statement("chosen = 0; OLD"),
          "test_code.py::test_each_of_two_nvrtcs_gets_its_own_calls"),
    Guard("each major version reaches its own runtime", "major-of-the-export",
          operand("(size_t)12"),
          "test_launches.py::test_two_runtimes_in_local_scopes"),
    Guard("a closed plugin's bindings go with it", "drop-unloaded-bindings", DROP,
          "test_guest.py::test_plugin_in_a_closed_ones_place_reaches_its_own_runtime"),
]

DRIVER = [
    Guard("a driver function may be missing", "driver-function-missing", operand("true"),
          "test_code.py::test_handles"),
    Guard("names fall back on what the hooks saw", "name-from-hook", operand("false"),
          "test_launches.py::test_other_drivers"),
    *(
        Guard(f"we never {deed}", "only-ask-the-driver", insert(f"{DRIVER_CALL} {calls};"),
              "test_guest.py::test_no_initialising_synchronising_or_work_of_our_own")
        for deed, calls in [
            ("initialise CUDA", "CALL(cuInit)(0)"),
            ("make a context", "CALL(cuDevicePrimaryCtxRetain)(&(CUcontext){0}, 0)"),
            ("synchronise", "CALL(cuCtxSynchronize)()"),
            ("put work in a stream",
             "CUevent event; CALL(cuEventCreate)(&event, 0); CALL(cuEventRecord)(event, stream)"),
        ]
    ),
    Guard("handles are reused after an unload", "handle-reused-after-unload", value("old"),
          "test_code.py::test_every_form_of_load"),
    Guard("handles are reused after a context's end", "advance-epoch", DROP,
          "test_code.py::test_handles[context_ends-expected1-]"),
    Guard("tables grow", "index-grows", operand("(index->count > 32768 || OLD)"),
          "test_code.py::test_sixty_thousand_modules"),
]

PROCESSES = [
    Guard("a forked child has its own trace", "fork-handlers", DROP,
          "test_runs.py::test_forked_child_repeats_no_count"),
    Guard("a forked child frees the lock", "child-frees-lock", DROP,
          "test_guest_threads.py::test_fork_and_exec_while_other_threads_launch"),
    Guard("no file without CUDA", "no-trace-at-start", insert("process_record();"),
          "test_runs.py::test_no_file_and_no_word_without_cuda"),
    Guard("equal pids do not collide", "new-file-only", operand("O_TRUNC"),
          "test_guest.py::test_equal_pids_in_two_containers"),
    Guard("we hold no descriptor", "close-trace-descriptor", DROP,
          "test_guest.py::test_program_gets_the_descriptors_it_would_have_had"),
    Guard("the trace is never a standard stream", "avoid-standard-streams", DROP,
          "test_plugins.py::test_output_to_a_closed_standard_stream_misses_the_trace"),
    Guard("we grow no file but our own", "same-file", value("true"),
          "test_guest_limits.py::test_a_file_of_the_programs_in_the_place_of_our_trace"),
    Guard("the program may change its folder", "absolute-folder", value("false"),
          "test_guest.py::test_program_that_changes_folder"),
    Guard("calls may come before our constructor", "prepare-on-first-use",
          insert("if (id == SETTING_RANGES)"),
          "test_guest.py::test_calls_before_our_constructor_and_after_our_destructor"),
    Guard("calls may come after our destructor", "record-after-destructor",
          insert("progress = TRACE_GIVEN_UP;"),
          "test_guest.py::test_calls_before_our_constructor_and_after_our_destructor"),
    Guard("an ended thread's memory is freed", "free-thread-cache", DROP,
          "test_guest_threads.py::test_ten_thousand_short_lived_threads"),
    Guard("we are no cancellation point", "no-cancellation", operand("PTHREAD_CANCEL_ENABLE"),
          "test_guest_threads.py::test_a_pending_cancellation_waits_for_the_hosts_own_point"),
    Guard("long names get a stack of our own", "own-stack-for-long-names", value("true"),
          "test_guest_limits.py::test_a_name_of_512_kib_on_a_stack_of_64"),
    Guard("ASan accepts that we come first", "asan-link-order", value('""'),
          "test_guest_neighbours.py::test_a_program_built_with_asan_still_finds_its_own_fault"),
]

FAILURES = [
    Guard("disk is reserved before it is mapped", "reserve-disk",
          value("ftruncate(fd, (off_t)to)"),
          "test_guest_limits.py::test_a_disk_that_fills_up"),
    Guard("the trace stays within the limit on file size", "file-size-limit", value("0"),
          "test_guest.py::test_no_room_to_grow_stops_the_recording_not_the_program"),
    Guard("a message raises no SIGXFSZ", "block-sigxfsz", DROP,
          "test_guest_limits.py::test_a_limit_on_file_size_that_also_holds_for_standard_error"),
    Guard("a message raises no SIGPIPE", "block-sigpipe", DROP,
          "test_guest.py::test_closing_line_into_a_closed_pipe"),
    Guard("a failure is one message", "one-message", operand("true"),
          "test_guest_limits.py::test_a_disk_that_fills_up"),
    Guard("no signal handler", "no-signal-handler", insert("signal(SIGBUS, _exit);"),
          "test_guest.py::test_signals_and_errno_are_left_alone"),
    Guard("nothing on standard output", "messages-to-stderr", operand("STDOUT_FILENO"),
          "test_runs.py::test_one_line_says_where_the_trace_is"),
    Guard("with no trace the program goes on", "trace-may-not-open", operand("(OLD, true)"),
          "test_guest_limits.py::test_a_folder_that_may_not_be_written"),
    Guard("with no memory the program goes on", "index-out-of-memory", value("false"),
          "test_guest_limits.py::test_any_allocation_may_fail"),
    Guard("the report says what is missing", "note-failed-write", operand("0"),
          "test_guest_limits.py::test_a_disk_that_fills_up"),
]

NVTX = [
    Guard("we become the consumer", "become-nvtx-tool", DROP,
          "test_ranges.py::test_own_total_and_instances"),
    Guard("we listen beside a tool", "listen-beside-tool", value("entry_point"),
          "test_ranges.py::test_libraries_share_a_threads_ranges"),
    Guard("the tool gets every call", "forward-to-tool", operand("false"),
          "test_nvtx.py::test_programs_own_ranges_reach_the_tool"),
    Guard("our ranges have their own domain", "own-nvtx-domain", value("NULL"),
          "test_nvtx.py::test_programs_own_ranges_reach_the_tool"),
    Guard("our ranges have registered strings", "registered-strings", value("true"),
          "test_nvtx.py::test_programs_own_ranges_reach_the_tool"),
]

SAMPLING = [
    Guard("no event is queried during a capture", "no-sample-in-capture",
          statement("calls.is_allowed = true; calls.mode = CU_STREAM_CAPTURE_MODE_GLOBAL;"),
          "test_sampling.py::test_nothing_is_sampled_during_a_capture"),
    Guard("the gate is loaded only into an idle context", "load-gate-when-idle",
          insert("if (is_loading) { ASK(load_module, &module, kernels_ptx); }"),
          "test_sampling.py::test_the_gate_is_not_loaded_while_a_kernel_runs"),
    Guard("another profiler sees no work of ours", "no-sample-beside-profiler",
          statement("bool should_be_on = is_asked;"),
          "test_sampling.py::test_nothing_is_sampled_beside_another_profiler"),
]

GUARDS = [*SAMPLING, *LOOK_UPS, *ENTRY_POINTS, *DRIVER, *PROCESSES, *FAILURES, *NVTX]

# For a build with ThreadSanitizer, which must be what notices.
RACES = [
    Guard("one lock guards the definitions", "one-lock", insert("_Thread_local"),
          "test_launches.py::test_threads_lose_no_count"),
]
# fmt: on
