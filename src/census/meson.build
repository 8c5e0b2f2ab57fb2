libdw = dependency('libdw')

census_dep = declare_dependency(
    dependencies: [run_dep, names_dep, libdw],
    link_with: static_library('census',
                              'attribute.c', 'calls.c', 'census.c', 'contexts.c', 'events.c',
                              'evidence.c', 'filter.c', 'findings.c', 'group_tree.c', 'groups.c',
                              'inputs.c', 'launches.c', 'ledger.c', 'limits.c', 'native.c',
                              'notes.c', 'places.c', 'ranks.c', 'scope.c',
                              'time_notes.c', 'timeline.c', 'times.c', 'twins.c', 'waste.c',
                              'words.c', 'compare/compare.c', 'compare/gate.c',
                              'compare/subtract.c', 'load/occupancy.c',
                              dependencies: [run_dep, names_dep, libdw, cuda_headers]))
