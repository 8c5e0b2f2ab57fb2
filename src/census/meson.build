census_dep = declare_dependency(
    dependencies: [trace_dep, names_dep],
    link_with: static_library('census',
                              'attribute.c', 'census.c', 'events.c', 'filter.c', 'groups.c', 'inputs.c',
                              'launches.c', 'ledger.c', 'notes.c', 'text.c', 'waste.c', 'words.c',
                              dependencies: [trace_dep, names_dep, cuda_headers]))
