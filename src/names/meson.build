# Only cp-demangle.o is taken from the archive, and none of its symbols is exported.
libiberty = cc.find_library('iberty', static: true)

names_sources = files('author.c', 'demangle.c', 'demangle_limits.c', 'difference.c',
                      'distinguish.c', 'dsl.c', 'fit.c', 'generic.c', 'identity.c', 'label.c',
                      'mangled.c', 'name_parts.c', 'origin.c', 'priority.c', 'python.c', 'role.c',
                      'stack.c', 'syntax.c', 'terms.c', 'words.c')

names_lib = static_library('names', names_sources,
                           dependencies: [base_dep, libiberty], pic: true)

names_dep = declare_dependency(link_with: names_lib, dependencies: [base_dep, libiberty],
                               link_args: '-Wl,--exclude-libs,libiberty.a')
