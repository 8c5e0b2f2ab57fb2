command_sources += files('print.c', 'ranks.c', 'report.c')
