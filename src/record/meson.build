record_dep = declare_dependency(
    dependencies: [trace_dep, names_dep, cuda_headers, threads, dl],
    link_with: static_library('record',
                              'annotate.c', 'cache.c', 'compiles.c', 'context.c', 'counters.c',
                              'define.c', 'driver.c', 'event.c', 'graph_nodes.c', 'graphs.c',
                              'guest.c', 'image.c', 'image_file.c', 'kernels.c', 'launch.c',
                              'modules.c', 'objects.c', 'process.c', 'streams.c', 'stubs.c',
                              dependencies: [trace_dep, names_dep, cuda_headers],
                              pic: true))
