bin_dir = get_option('wheel') ? get_option('datadir') / 'bin' : get_option('bindir')
from_bin = []
foreach name, folder : {'LIB': preload_dir, 'DATA': share_dir}
    found = run_command(way, get_option('prefix') / bin_dir, get_option('prefix') / folder,
                        check: true)
    from_bin += '-DKPROF_BIN_TO_@0@="@1@"'.format(name, found.stdout().strip())
endforeach

command_sources = []
command_dependencies = []
subdir('commands')
subdir('formats')

kprof = executable('kprof', command_sources,
                   c_args: from_bin,
                   dependencies: [census_dep, dependency('jansson', version: '>=2.13'),
                                  dependency('sqlite3'),
                                  command_dependencies],
                   install: true)
