command_sources += files('child.c', 'cold.c', 'ending.c', 'run.c')
