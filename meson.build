project('kprof', 'c',
        version: '0.2.0',
        meson_version: '>=0.61',
        default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized',
                          'libdir=lib'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-fvisibility=hidden', '-Wshadow', '-Wstrict-prototypes',
                      '-DKPROF_VERSION="@0@"'.format(meson.project_version()), language: 'c')

src_include = include_directories('src')
dl = cc.find_library('dl')
threads = dependency('threads')
python = import('python').find_installation()

# Everything is asked for here first, so that one message can name all that is missing.
# By pkg-config's name: the least version, Debian's package and Fedora's.
libraries = {
    'jansson': ['2.13', 'libjansson-dev', 'jansson-devel'],
    'libdw': ['0.186', 'libdw-dev', 'elfutils-devel'],
    'libxxhash': ['0.8', 'libxxhash-dev', 'xxhash-devel'],
    'ncursesw': ['0', 'libncurses-dev', 'ncurses-devel'],
    'sqlite3': ['0', 'libsqlite3-dev', 'sqlite-devel'],
    'zlib': ['1.2.9', 'zlib1g-dev', 'zlib-devel'],
}
missing = []
if not find_program('pkg-config', required: false, native: true).found()
    missing += [['', 'pkg-config', 'pkgconf-pkg-config']]
endif
foreach name, row : libraries
    if not dependency(name, version: '>=' + row[0], method: 'pkg-config', required: false).found()
        missing += [row]
    endif
endforeach
if not (cc.find_library('iberty', static: true, required: false).found() and
        (cc.has_header('libiberty/demangle.h') or cc.has_header('demangle.h')))
    missing += [['', 'libiberty-dev', 'binutils-devel']]
endif
if not cc.has_header('libunwind.h')
    missing += [['', 'libunwind-dev', 'libunwind-devel']]
endif
if run_command(python, '-c', 'import pycparser', check: false).returncode() != 0
    # The system's package is of no use to a Meson from pip or conda.
    if not python.full_path().startswith('/usr/bin/')
        error('kprof needs pycparser in the Python that runs Meson:\n   ', python.full_path(),
              '-m pip install pycparser')
    endif
    missing += [['', 'python3-pycparser', 'python3-pycparser']]
endif
if missing != []
    apt = '    sudo apt-get install'
    dnf = '    sudo dnf install'
    foreach row : missing
        apt += ' ' + row[1]
        dnf += ' ' + row[2]
    endforeach
    error('\n'.join(['kprof needs libraries that are missing or too old. On Debian or Ubuntu:', apt,
                     'On Fedora, or on Red Hat\'s family with CRB and EPEL enabled:', dnf,
                     'The release wheel needs none of them: see docs/install.md.']))
endif

found_cuda = run_command('scripts/find-cuda', get_option('toolkit'), check: false,
                         env: {'KPROF_CUDA_PYTHON': python.full_path()})
if found_cuda.returncode() != 0
    error(found_cuda.stderr().strip())
endif
cuda_root = found_cuda.stdout().strip()
message('CUDA headers: ' + cuda_root / 'include')
cuda_headers = declare_dependency(
    compile_args: cuda_root == '/usr' ? [] : ['-isystem', cuda_root / 'include'])

# A wheel's data folder is the environment's prefix. It has no lib/ that every pip keeps.
if get_option('wheel')
    preload_dir = get_option('datadir') / 'libexec/kprof'
    share_dir = get_option('datadir') / 'share'
    include_dir = get_option('datadir') / 'include'
    man_dir = share_dir / 'man'
else
    preload_dir = get_option('libdir')
    share_dir = get_option('datadir')
    include_dir = get_option('includedir')
    man_dir = get_option('mandir')
endif
# With two folders after it, prints the way from the first to the second.
way = ['realpath', '--canonicalize-missing', '--no-symlinks', '--relative-to']

subdir('src/base')
subdir('src/names')
subdir('src/trace')
subdir('src/run')
subdir('src/linker')
subdir('src/record')
subdir('src/census')
subdir('hooks')
subdir('tools')
subdir('tools/manual')
subdir('tools/nsys')
subdir('tools/python')

install_data('include/kprof.h', install_dir: include_dir)

# Written by hand: Meson makes a relocatable one only from version 0.63 on.
if not get_option('wheel')
    pkgconfig_dir = get_option('libdir') / 'pkgconfig'
    from_pkgconfig = {'VERSION': meson.project_version()}
    foreach name, folder : {'PREFIX': '.', 'INCLUDE': include_dir, 'LIB': preload_dir,
                            'PYTHON': python_dir}
        from_pkgconfig += {name: run_command(way, get_option('prefix') / pkgconfig_dir,
                                             get_option('prefix') / folder,
                                             check: true).stdout().strip()}
    endforeach
    configure_file(input: 'kprof.pc.in', output: 'kprof.pc', configuration: from_pkgconfig,
                   install_dir: pkgconfig_dir)
endif

if get_option('tests')
    subdir('tests')
endif
