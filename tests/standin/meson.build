# Stand-ins for the CUDA driver, the runtime and CUPTI, so that the tests need no GPU.
standin_dir = meson.current_build_dir()
standin_include = include_directories('runtime')

driver_sources = files(
    'driver/attribute.c',
    'driver/capture.c', 'driver/context.c', 'driver/copy.c', 'driver/device.c', 'driver/error.c',
    'driver/exec.c', 'driver/graph.c', 'driver/handle.c', 'driver/image.c', 'driver/launch.c',
    'driver/link.c', 'driver/memory.c', 'driver/module.c', 'driver/observe.c',
    'driver/proc_address.c', 'driver/queue.c', 'driver/stream.c', 'driver/tally.c')

# As in the real driver, no symbol has a version and inner calls cannot be interposed.
driver_options = {'dependencies': [cuda_headers, threads], 'link_args': '-Wl,-Bsymbolic'}
standin_cuda = shared_library('cuda', driver_sources, soversion: '1', kwargs: driver_options)

subdir('latest')
subdir('newer')
subdir('old')
subdir('wsl')

# Meson wants a name of its own for each target in a folder, so the version is split between the
# name and the suffix. As in the real runtime, each symbol's version is the soname.
standin_cudart = {}
foreach major, name : {'12': ['cudart', 'so.12'], '13': ['cudart.so', '13']}
    standin_cudart += {major: shared_library(
        name[0], 'runtime/runtime.c',
        name_suffix: name[1],
        c_args: '-DRUNTIME_MAJOR=' + major,
        link_args: ['-Wl,-Bsymbolic', '-Wl,--default-symver'],
        dependencies: [cuda_headers, dl, threads])}
endforeach

standin_cudart_static = static_library(
    'cudart_static', 'runtime/runtime.c',
    c_args: ['-DRUNTIME_MAJOR=13', '-DSTATIC_RUNTIME'],
    dependencies: [cuda_headers, dl, threads])

# Each CUPTI is compiled against its own version's headers, where a toolkit has them.
foreach major, name : {'12': ['cupti', 'so.12'], '13': ['cupti.so', '13']}
    toolkit = run_command('../../scripts/find-cuda', '--major', major, check: false).stdout().strip()
    foreach folder : toolkit == '' ? [] : ['include', 'extras/CUPTI/include']
        if fs.exists(toolkit / folder / 'cupti.h')
            shared_library(
                name[0], 'cupti/abi_check.c', 'cupti/activity.c', 'cupti/callbacks.c',
                name_suffix: name[1],
                c_args: ['-DCUPTI_MAJOR=' + major, '-isystem', toolkit / folder,
                         '-isystem', toolkit / 'include'],
                link_args: ['-Wl,-Bsymbolic', '-Wl,--default-symver'],
                include_directories: src_include,
                dependencies: [dl, threads])
            break
        endif
    endforeach
endforeach
