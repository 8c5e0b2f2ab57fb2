command_sources += files('html.c')
