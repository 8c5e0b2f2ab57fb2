fs = import('fs')
foreach room : ['standin', 'programs', 'unit', 'gpu', 'bench', 'demo']
    if fs.exists(room / 'meson.build')
        subdir(room)
    endif
endforeach
