# Only cp-demangle.o is taken from the archive, and none of its symbols is exported.
libiberty = cc.find_library('iberty', static: true, has_headers: 'libiberty/demangle.h')

names_lib = static_library('names', 'first.c',
                           include_directories: src_include, dependencies: libiberty, pic: true)

names_dep = declare_dependency(link_with: names_lib, include_directories: src_include,
                               dependencies: libiberty,
                               link_args: '-Wl,--exclude-libs,libiberty.a')
