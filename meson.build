project('kprof', 'c',
        version: '0.1.0',
        meson_version: '>=0.61',
        default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized',
                          'libdir=lib'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-fvisibility=hidden', '-Wshadow', '-Wstrict-prototypes',
                      '-DKPROF_VERSION="@0@"'.format(meson.project_version()), language: 'c')

src_include = include_directories('src')
dl = cc.find_library('dl')
threads = dependency('threads')

cuda_root = run_command('scripts/find-cuda', get_option('toolkit'), check: true).stdout().strip()
message('CUDA headers: ' + cuda_root / 'include')
cuda_headers = declare_dependency(
    compile_args: cuda_root == '/usr' ? [] : ['-isystem', cuda_root / 'include'])

subdir('src/names')
subdir('src/trace')
subdir('src/record')
subdir('src/census')
subdir('hooks')
subdir('tools')
subdir('tools/nsys')

install_headers('include/kprof.h')

if get_option('tests')
    subdir('tests')
endif
