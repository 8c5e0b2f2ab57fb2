xxhash_header = dependency('libxxhash').partial_dependency(compile_args: true, includes: true)

base_dep = declare_dependency(
    include_directories: src_include,
    link_with: static_library('base', 'complain.c', 'descriptor.c', 'index.c', 'number.c',
                              'span.c', 'text.c',
                              include_directories: src_include,
                              dependencies: xxhash_header,
                              pic: true))
