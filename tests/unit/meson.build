criterion = dependency('criterion', required: false)
if not criterion.found()
    subdir_done()
endif

foreach room : ['names', 'core', 'occupancy', 'stacks', 'tables']
    if fs.exists(room / 'meson.build')
        subdir(room)
    endif
endforeach
