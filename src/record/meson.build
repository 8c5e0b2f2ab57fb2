record_dep = declare_dependency(
    dependencies: [trace_dep, names_dep, cuda_headers, threads, dl],
    link_with: static_library('record',
                              'annotate.c', 'cache.c', 'calls.c', 'captures.c', 'compiles.c',
                              'context.c', 'counters.c', 'cpython.c', 'cupti.c', 'define.c', 'driver.c',
                              'event.c', 'fork_gate.c', 'gpu_time.c', 'graph_nodes.c', 'graphs.c',
                              'guest.c', 'image.c', 'image_file.c', 'kernels.c', 'launch.c',
                              'line_table.c', 'modules.c', 'native_stack.c', 'objects.c',
                              'operations.c', 'process.c', 'python_stack.c', 'range_nodes.c',
                              'ranges.c', 'so_far.c', 'stack.c', 'streams.c', 'stubs.c', 'thread.c',
                              'ticks.c', 'timeline.c', 'trace_file.c', 'unwinder.c',
                              'wrapper_notes.c',
                              dependencies: [trace_dep, names_dep, cuda_headers],
                              pic: true))
