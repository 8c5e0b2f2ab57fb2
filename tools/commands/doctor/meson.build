command_sources += files('check_cuda.c', 'check_machine.c', 'check_python.c', 'check_wrappers.c',
                         'diagnosis.c', 'doctor.c', 'inspect.c', 'probe.c')
command_sources += cpython_layout_source
command_dependencies += [dl, cuda_headers]
