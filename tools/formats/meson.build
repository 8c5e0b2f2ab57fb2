command_sources += files('csv.c', 'elide.c', 'folded.c', 'json.c', 'json_file.c', 'markdown.c',
                         'openmetrics.c', 'perfetto.c', 'print.c', 'saved.c', 'saved_rows.c',
                         'sheet.c', 'sqlite.c', 'text.c', 'width.c')
subdir('html')
