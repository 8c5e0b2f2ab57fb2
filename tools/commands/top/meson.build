command_sources += files('follow.c', 'plain.c', 'screen.c', 'terminal.c', 'top.c', 'view.c',
                         'watch.c')
command_dependencies += dependency('ncursesw')
