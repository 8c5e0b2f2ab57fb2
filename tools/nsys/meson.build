# Installs the report script for `nsys stats`.
install_data('kprof_kern_sum.py', install_dir: share_dir / 'kprof/nsys')

# For `kprof path --nsys-reports` in a build.
configure_file(input: 'kprof_kern_sum.py', output: 'kprof_kern_sum.py', copy: true)
