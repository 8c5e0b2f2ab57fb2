# Hosts that are hard on a guest, and the other preloads that share them.
as_host = on_driver + {
    'dependencies': program_dependencies,
    'include_directories': ['../programs', '../../include'],
}
foreach name : ['crowds', 'hardships', 'soak']
    executable(name, name + '.c', 'work.c', kwargs: as_host)
endforeach
if add_languages('cpp', native: false, required: false)
    executable('unwinding', 'unwinding.cc', export_dynamic: true, kwargs: as_host)
endif

foreach name : ['dlsym_hook', 'meddler', 'starver']
    shared_library(name, name + '.c', dependencies: program_dependencies,
                   include_directories: '../programs')
endforeach

foreach edition : ['1', '2']
    bundled = shared_library('cudart-' + edition, 'replayer.c', c_args: '-DEDITION=' + edition,
                             include_directories: '../programs')
    shared_library('replayer_' + edition, 'replayer.c', link_with: bundled,
                   include_directories: '../programs')
endforeach
