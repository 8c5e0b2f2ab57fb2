run_dep = declare_dependency(
    dependencies: trace_dep,
    link_with: static_library('run', 'folder.c', 'job.c', 'run.c', 'settings.c', 'staging.c',
                              'wrappers.c', dependencies: trace_dep, pic: true))
