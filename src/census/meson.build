libdw = dependency('libdw')
libm = cc.find_library('m')

census_sources = []
foreach room, names : {
    'load': ['attribution', 'authors', 'calls', 'collectives', 'compile_chain', 'compiles',
             'contexts', 'core_dump', 'core_dumps', 'dump_code', 'dump_file', 'evidence', 'folding',
             'frameworks', 'gpu_times', 'history', 'holder_growth', 'holdings', 'inputs',
             'intervals', 'last_state', 'launches', 'limits', 'memory', 'merge_loads',
             'missing_notes', 'model', 'native', 'notes', 'occupancy', 'places', 'ranks', 'reader',
             'resources', 'samples', 'scope', 'stories', 'story_words', 'stretches', 'time_notes',
             'timeline', 'trace', 'wall_time', 'words'],
    'tables': ['census', 'code_tables', 'change', 'collective_tables', 'compare', 'dimensions',
               'fact_tables', 'finding_table', 'group_tables', 'group_tree', 'grouping',
               'history_tables', 'host_tables', 'kernel_tables', 'memory_tables', 'report_table',
               'snapshot', 'subtract', 'table', 'value', 'why_tables'],
    'findings': ['compiles', 'finding', 'findings', 'gaps', 'gate', 'launch_bound', 'memory_growth',
                 'slow_kernels', 'small_grids', 'starved_gpu', 'sync_every_step', 'waste'],
}
    foreach name : names
        census_sources += files(room / name + '.c')
    endforeach
endforeach

census_dep = declare_dependency(
    dependencies: [run_dep, names_dep, libdw, libm],
    link_with: static_library('census', census_sources,
                              dependencies: [run_dep, names_dep, libdw, cuda_headers]))
