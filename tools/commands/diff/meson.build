command_sources += files('diff.c', 'json_file.c', 'print.c', 'print_json.c', 'rules.c', 'saved.c',
                         'saved_details.c', 'since.c')
