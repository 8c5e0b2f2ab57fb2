command_sources += files('diff.c', 'print.c', 'rules.c', 'tables.c', 'words.c')
