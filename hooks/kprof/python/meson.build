# Puts the hooks of --frameworks beside the preload, in the build folder too.
hooks_source = meson.project_source_root() / 'tools/frameworks'
hooks_dir = preload_dir / 'kprof/python'

configure_file(input: hooks_source / 'sitecustomize.py', output: '@PLAINNAME@', copy: true,
               install_dir: hooks_dir)
subdir('kprof_frameworks')
