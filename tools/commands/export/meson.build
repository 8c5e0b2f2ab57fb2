command_sources += files('export.c', 'output.c')
