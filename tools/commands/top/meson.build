command_sources += files('follow.c', 'screen.c', 'snapshot.c', 'terminal.c', 'top.c', 'view.c',
                         'watch.c')
command_dependencies += dependency('ncursesw')
