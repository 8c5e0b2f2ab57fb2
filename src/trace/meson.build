xxhash_header = dependency('libxxhash').partial_dependency(compile_args: true, includes: true)

trace_dep = declare_dependency(
    include_directories: src_include,
    link_with: static_library('trace',
                              'descriptor.c', 'folder.c', 'index.c', 'reader.c', 'run.c',
                              'settings.c', 'staging.c', 'wrappers.c', 'writer.c',
                              include_directories: src_include,
                              dependencies: xxhash_header,
                              pic: true))
