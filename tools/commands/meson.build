command_sources += files('collect.c', 'history.c', 'main.c', 'name.c', 'path.c', 'query.c',
                         'sample.c', 'since.c')
foreach command : ['diff', 'doctor', 'export', 'jit', 'report', 'run', 'top']
    subdir(command)
endforeach
