# The programs that tests/e2e runs. They link the driver by path, which leaves no run path to it,
# so each test picks a stand-in through LD_LIBRARY_PATH.
support = static_library('support', 'support.c', dependencies: cuda_headers)
program_dependencies = [cuda_headers, dl, threads]
on_driver = {
    'link_with': support,
    'link_args': standin_cuda.full_path(),
    'link_depends': standin_cuda,
}

foreach name : ['annotated', 'graphs', 'kernels', 'launches', 'modules', 'processes', 'resources',
                'routes']
    executable(name, name + '.c', dependencies: program_dependencies, kwargs: on_driver)
endforeach

executable('endless', 'endless.c', dependencies: program_dependencies, kwargs: on_driver,
           include_directories: '../../include')

executable('compiles_dlopen', 'compiles.c', dependencies: program_dependencies, kwargs: on_driver)
# scripts/test --quick also builds where there are only CUDA's headers.
nvrtc = cc.find_library('nvrtc', dirs: [cuda_root / 'lib64', cuda_root / 'lib'], required: false,
                        disabler: true)
executable('compiles_linked', 'compiles.c', c_args: '-DLINKED_NVRTC', kwargs: on_driver,
           dependencies: [cuda_headers, nvrtc])

foreach name, runtime : standin_cudart + {'static': standin_cudart_static}
    on_runtime = {
        'c_args': '-DRUNTIME_MAJOR=' + (name == 'static' ? '13' : name),
        'include_directories': standin_include,
        'dependencies': program_dependencies,
        'link_with': runtime,
    }
    executable('runtime_' + name, 'runtime_user.c', kwargs: on_runtime)
    shared_library('plugin_' + name, 'runtime_user.c', kwargs: on_runtime)
endforeach

executable('read_dump', 'read_dump.c', dependencies: census_dep)

executable('loader', 'loader.c', dependencies: program_dependencies)
foreach name : ['upper', 'lower']
    shared_library(name, 'layer.c', c_args: '-DLAYER="@0@"'.format(name), dependencies: dl,
                   build_rpath: '$ORIGIN/private')
endforeach
foreach name : ['fake_nccl', 'fake_xla', 'launch_shim', 'namesake', 'nvtx_tool']
    shared_library(name, name + '.c', dependencies: program_dependencies)
endforeach
shared_library('early_and_late', 'early_and_late.c', dependencies: cuda_headers, kwargs: on_driver)

# For ranges and stacks. The tests read lines and inlined calls, whatever the build's type.
with_lines = on_driver + {
    'dependencies': program_dependencies,
    'include_directories': '../../include',
    'override_options': ['debug=true', 'optimization=2'],
}
foreach name : ['callers', 'captures', 'ranges']
    executable(name, name + '.c', kwargs: with_lines)
endforeach
foreach name : ['launcher', 'partial_tool', 'ranges']
    shared_library(name, name + '.c', kwargs: with_lines)
endforeach
foreach edition : ['1', '2']
    shared_library('callers_' + edition, 'callers.c', c_args: '-DEDITION=' + edition,
                   kwargs: with_lines)
endforeach
executable('strange_python', 'strange_python.c', export_dynamic: true, kwargs: with_lines)

subdir('private')
