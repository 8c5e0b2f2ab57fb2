# Copies the Python package of --frameworks, and the C++ that it compiles.
copied = [meson.project_source_root() / 'src/record/frameworks/operator_call.h']
foreach name : ['__init__.py', 'callers.py', 'jax_annotations.py', 'jax_compiles.py',
                'operator_hook.cc', 'preload.py', 'reasons.py', 'torch_compiles.py',
                'torch_layers.py', 'torch_operators.py', 'triton_compiles.py']
    copied += hooks_source / 'kprof_frameworks' / name
endforeach
foreach file : copied
    configure_file(input: file, output: '@PLAINNAME@', copy: true,
                   install_dir: hooks_dir / 'kprof_frameworks')
endforeach
