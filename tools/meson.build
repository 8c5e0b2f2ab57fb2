bin_to_lib = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
                         '--relative-to', get_option('prefix') / get_option('bindir'),
                         get_option('prefix') / get_option('libdir'), check: true).stdout().strip()

kprof = executable('kprof',
                   'child.c', 'cold.c', 'dump.c', 'elide.c', 'figures.c', 'groups.c', 'jit.c',
                   'json.c', 'main.c', 'name.c', 'option_sets.c', 'path.c', 'query.c',
                   'report.c', 'run.c', 'sheet.c', 'width.c',
                   c_args: '-DKPROF_BIN_TO_LIB="@0@"'.format(bin_to_lib),
                   dependencies: [census_dep, dependency('jansson', version: '>=2.13'),
                                  dependency('smartcols')],
                   install: true)
