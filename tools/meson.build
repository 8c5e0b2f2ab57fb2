from_bin = []
foreach name, option : {'LIB': 'libdir', 'DATA': 'datadir'}
    way = run_command('realpath', '--canonicalize-missing', '--no-symlinks',
                      '--relative-to', get_option('prefix') / get_option('bindir'),
                      get_option('prefix') / get_option(option), check: true).stdout().strip()
    from_bin += '-DKPROF_BIN_TO_@0@="@1@"'.format(name, way)
endforeach

command_sources = []
command_dependencies = []
subdir('diff')
subdir('doctor')
subdir('html')
subdir('top')

kprof = executable('kprof', command_sources,
                   'child.c', 'cold.c', 'dump.c', 'elide.c', 'export.c', 'export_folded.c',
                   'export_openmetrics.c', 'export_perfetto.c', 'export_sqlite.c', 'figures.c',
                   'groups.c', 'jit.c', 'jit_json.c', 'json.c', 'main.c', 'name.c', 'option_sets.c',
                   'output.c', 'path.c', 'query.c', 'report.c', 'run.c', 'sheet.c', 'times.c',
                   'width.c',
                   c_args: from_bin,
                   dependencies: [census_dep, dependency('jansson', version: '>=2.13'),
                                  dependency('smartcols'), dependency('sqlite3'),
                                  command_dependencies],
                   install: true)
