run_dep = declare_dependency(
    dependencies: trace_dep,
    link_with: static_library('run', 'child_environment.c', 'folder.c', 'job.c', 'missing.c',
                              'program.c', 'run.c', 'settings.c', 'staging.c', 'suspect.c',
                              'wrappers.c', dependencies: trace_dep, pic: true))
