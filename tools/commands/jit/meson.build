command_sources += files('dump.c', 'jit.c', 'option_sets.c', 'tables.c')
