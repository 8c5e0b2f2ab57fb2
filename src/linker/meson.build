linker_dep = declare_dependency(
    dependencies: [base_dep, threads, dl],
    link_with: static_library('linker', 'fork_gate.c', 'loader.c', 'lookup.c', 'objects.c',
                              'symbols.c', dependencies: base_dep, pic: true))
