fs = import('fs')
foreach room : ['standin', 'programs', 'unit', 'gpu', 'bench']
    if fs.exists(room / 'meson.build')
        subdir(room)
    endif
endforeach
