record_sources = files(
    'features.c',
    'core/budget.c', 'core/cache.c', 'core/next_launch.c', 'core/context.c', 'core/counters.c', 'core/define.c',
    'core/environment.c', 'core/fork.c', 'core/lock.c', 'core/message.c', 'core/name_folding.c',
    'core/process.c', 'core/state.c', 'core/thread.c', 'core/timer.c', 'core/totals.c', 'core/trace_file.c',
    'cuda/allocations.c', 'cuda/faults.c', 'cuda/ledger.c', 'cuda/synced.c', 'cuda/thread_calls.c',
    'cuda/calls.c', 'cuda/captures.c', 'cuda/compiles.c', 'cuda/driver.c', 'cuda/graph_nodes.c',
    'cuda/graphs.c', 'cuda/image.c', 'cuda/image_file.c', 'cuda/kernels.c', 'cuda/launch.c',
    'cuda/modules.c', 'cuda/notes.c', 'cuda/operations.c', 'cuda/resources.c', 'cuda/streams.c',
    'cuda/stubs.c', 'cuda/timed_call.c', 'cuda/repeats.c', 'cuda/collectives.c',
    'cuda/core_dumps.c', 'core/dump_variables.c',
    'frameworks/autograd.c', 'frameworks/compiles.c', 'frameworks/frameworks.c',
    'frameworks/layers.c', 'frameworks/operators.c',
    'ranges/annotate.c', 'ranges/range_nodes.c', 'ranges/ranges.c',
    'stacks/cpython.c', 'stacks/cpython_layout.c', 'stacks/line_table.c', 'stacks/native_stack.c',
    'stacks/python_frames.c', 'stacks/python_stack.c', 'stacks/stack.c', 'stacks/unwinder.c',
    'timing/busy_time.c', 'timing/cupti.c', 'timing/event_timer.c', 'timing/gpu_queue.c',
    'timing/gpu_time.c', 'timing/history.c', 'timing/sampling.c', 'timing/ticks.c',
    'timing/flusher.c', 'timing/idle_gaps.c', 'timing/timeline.c',
)

# `kprof doctor` uses this too.
cpython_layout_source = files('stacks/cpython_layout.c')

record_dep = declare_dependency(
    dependencies: [linker_dep, run_dep, names_dep, cuda_headers, threads, dl],
    link_with: static_library('record', record_sources,
                              dependencies: [run_dep, names_dep, cuda_headers],
                              c_args: '-fdata-sections',
                              pic: true))
