install_data('kprof_kern_sum.py', install_dir: get_option('datadir') / 'kprof/nsys')
