# Installs the Python package.
if get_option('wheel')
    python_dir = python.get_install_dir(pure: true)
elif get_option('python.purelibdir') != ''
    python_dir = get_option('python.purelibdir')
else
    # Meson's own choice on Debian, /usr/local/lib/python3, is one that Python does not search.
    python_dir = run_command(python, '-c', '''
import site, sys
lib = sys.argv[1] + "/"
searched = [folder for folder in site.getsitepackages() if folder.startswith(lib)]
print(searched[0] if searched else lib + "python%d.%d/site-packages" % sys.version_info[:2])
''', get_option('prefix') / 'lib', check: true).stdout().strip()
endif

install_subdir('kprof', install_dir: python_dir,
               exclude_directories: ['__pycache__', 'torch/__pycache__'])
