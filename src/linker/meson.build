linker_dep = declare_dependency(
    dependencies: [base_dep, threads, dl],
    link_with: static_library('linker', 'elf_object.c', 'file_symbols.c', 'fork_gate.c',
                              'lookup.c', 'memory.c', 'objects.c', 'relocations.c', 'symbols.c',
                              dependencies: base_dep, pic: true))
