command_sources += files('collect.c', 'history.c', 'main.c', 'memory.c', 'name.c', 'path.c',
                         'query.c', 'sample.c', 'since.c', 'why.c')
foreach command : ['diff', 'doctor', 'export', 'jit', 'report', 'run', 'top']
    subdir(command)
endforeach
