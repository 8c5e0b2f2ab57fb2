fs = import('fs')
foreach room : ['standin', 'programs', 'calls', 'guest', 'unit', 'fuzz', 'gpu', 'bench', 'demo']
    if fs.exists(room / 'meson.build')
        subdir(room)
    endif
endforeach
