command_sources += files('export.c', 'folded.c', 'openmetrics.c', 'output.c', 'perfetto.c',
                         'sqlite.c')
