exports_map = meson.current_source_dir() / 'exports.map'

# LTO would drop the .symver lines. -Bsymbolic-functions keeps our own calls inside the library.
# Sorting by alignment parts small variables from buffers, so that a start touches few pages.
preload = shared_library('kprof',
                         # These two come first, so that their busy code shares a page.
                         'driver_launch.c', 'runtime.c',
                         'cupti.c', 'driver_context.c', 'driver_graph.c', 'driver_link.c',
                         'driver_memory.c', 'driver_module.c', 'fetch.c', 'nvjitlink.c', 'nvrtc.c',
                         'nvtx.c', 'nvtx_payload.c', 'proc_address.c',
                         # Every process runs these, so they lie together.
                         'api.c', 'bind.c', 'catalog.c', 'dlsym.c', 'lifetime.c', 'linker.c',
                         'symbols.c', 'wrapper_gate.c', 'wrappers.c',
                         dependencies: record_dep,
                         c_args: ['-fno-lto', '-fdata-sections'],
                         link_args: ['-Wl,--version-script=' + exports_map,
                                     '-Wl,--exclude-libs,ALL', '-Wl,-Bsymbolic-functions',
                                     '-Wl,-z,nodelete', '-Wl,-z,now',
                                     '-Wl,--sort-section=alignment'],
                         link_depends: exports_map,
                         install: true, install_dir: preload_dir)

subdir('kprof')
