command_sources += files('diff.c')
