command_sources += files('collect.c', 'name.c', 'path.c')
foreach command : ['diff', 'doctor', 'export', 'jit', 'run', 'top']
    subdir(command)
endforeach
