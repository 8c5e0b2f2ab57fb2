command_sources += files('collect.c', 'main.c', 'name.c', 'path.c', 'query.c', 'since.c')
foreach command : ['diff', 'doctor', 'export', 'jit', 'report', 'run', 'top']
    subdir(command)
endforeach
