# Linked by path, which leaves no run path to the stand-in: the loader picks the driver.
foreach timer : ['standin_launch', 'standin_operations', 'gpu_launch', 'many_modules', 'merge',
                 'calls']
    executable(timer, timer + '.c', 'rig.c', link_args: standin_cuda.full_path(),
               link_depends: standin_cuda, include_directories: src_include,
               dependencies: [cuda_headers, dl, threads])
endforeach

foreach name : ['allocations', 'month', 'standin_contexts']
    shared_library(name, name + '.c', 'rig.c', link_args: standin_cuda.full_path(),
                   link_depends: standin_cuda, dependencies: [cuda_headers, dl, threads])
endforeach

shared_library('unhook', 'unhook.c', dependencies: dl,
               include_directories: [src_include, include_directories('../../hooks')])
