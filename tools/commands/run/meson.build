command_sources += files('child.c', 'cold.c', 'run.c')
