trace_dep = declare_dependency(
    dependencies: base_dep,
    link_with: static_library('trace', 'history.c', 'reader.c', 'writer.c', dependencies: base_dep,
                              pic: true))
