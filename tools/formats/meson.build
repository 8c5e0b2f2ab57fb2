command_sources += files('csv.c', 'elide.c', 'folded.c', 'json.c', 'json_file.c', 'markdown.c',
                         'openmetrics.c', 'perfetto.c', 'print.c', 'saved.c', 'saved_rows.c',
                         'sheet.c', 'sqlite.c', 'text.c', 'width.c')
command_sources += files('estimates.c', 'pprof.c')
command_dependencies += dependency('zlib', version: '>=1.2.9')
subdir('html')
