# Builds the library wrappers. They go in a folder of this name next to the preload.

# One line for each library, as docs/reference/calls.md explains: NAME FILE MAJOR HEADERS...
wrapped = [
    'cublas libcublas CUBLAS_VER_MAJOR cublas_v2.h,cublasXt.h cublas.h',
    'cublaslt libcublasLt CUBLAS_VER_MAJOR cublasLt.h',
    'cusparse libcusparse CUSPARSE_VER_MAJOR cusparse.h',
    'cusolver libcusolver CUSOLVER_VER_MAJOR cusolverDn.h,cusolverSp.h,cusolverRf.h,cusolverSp_LOWLEVEL_PREVIEW.h',
    'cufft libcufft CUFFT_VER_MAJOR cufft.h,cufftXt.h',
    'curand libcurand CURAND_VER_MAJOR curand.h',
    'cudnn libcudnn CUDNN_MAJOR cudnn.h',
    'nccl libnccl NCCL_MAJOR nccl.h',
    'runtime libcudart CUDART_VERSION/1000 cuda_runtime_api.h,cuda_profiler_api.h cuda_runtime_api.h,-DCUDA_API_PER_THREAD_DEFAULT_STREAM',
    'driver libcuda 1 cuda.h,cudaProfiler.h cuda.h,-DCUDA_API_PER_THREAD_DEFAULT_STREAM',
] + get_option('wrap')

header_arguments = cuda_root == '/usr' ? [] : ['-isystem', cuda_root / 'include']
only_for_tests = []
if get_option('tests')
    only_for_tests += 'tiny libtiny TINY_MAJOR tiny.h'
    header_arguments += ['-idirafter', meson.project_source_root() / 'tests/calls']
endif

generator = files('../../tools/wrappers/wrap.py')
generator_parts = files('../../tools/wrappers/cplusplus.py',
                        '../../tools/wrappers/header.py', '../../tools/wrappers/write.py')

foreach line : wrapped + only_for_tests
    words = line.split()
    assert(words.length() >= 4, 'A library to wrap needs NAME FILE MAJOR HEADERS, not: ' + line)
    name = words[0]
    first_header = words[3].split(',')[0]
    # The compiler also searches folders such as /usr/local/include, which may hold another toolkit.
    if name in ['cudnn', 'nccl'] and line in wrapped
        is_usable = cc.check_header(first_header, args: header_arguments)
    elif line in wrapped
        is_usable = import('fs').exists(cuda_root / 'include' / first_header)
    else
        is_usable = cc.has_header(first_header, args: header_arguments)
    endif
    if not is_usable
        assert(line not in get_option('wrap'), 'Cannot include @0@'.format(first_header))
        continue
    endif

    outputs = [name + '.txt', name + '.map', name + '_table.c']
    install_dirs = [line in wrapped ? preload_dir / 'kprof' : false, false, false]
    foreach view : range(words.length() - 3)
        outputs += '@0@_@1@.c'.format(name, view)
        install_dirs += false
    endforeach
    sources = custom_target(name + '-wrappers', input: generator, output: outputs,
                            command: [python, '-B', '@INPUT@', '--out', '@OUTDIR@', '--hooks',
                                      files('../table.h'), words, '--depfile', '@DEPFILE@',
                                      '--compiler', cc.cmd_array(),
                                      get_option('c_args'), '-D_GNU_SOURCE', header_arguments],
                            depend_files: generator_parts, depfile: name + '.d',
                            install: true, install_dir: install_dirs)
    # Thousands of alike functions gain nothing from more optimisation, debug data or sanitizers.
    shared_library('kprof-' + name, sources,
                   include_directories: [src_include, '..'],
                   c_args: [header_arguments, '-O1', '-g0', '-w', '-Wno-psabi', '-fexceptions', '-fno-lto', '-fno-plt',
                            '-fno-sanitize=all'],
                   link_with: preload,
                   link_args: ['-Wl,--version-script=' + sources[1].full_path(), '-Wl,-z,now'],
                   link_depends: sources[1],
                   install: line in wrapped, install_dir: preload_dir / 'kprof',
                   install_rpath: '$ORIGIN/..')
endforeach

subdir('python')
