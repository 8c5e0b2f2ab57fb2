command_sources += files('top.c')
