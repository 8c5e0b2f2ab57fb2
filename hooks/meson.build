exports_map = meson.current_source_dir() / 'exports.map'
start_script = meson.current_source_dir() / 'start.ld'

# A start costs by the mappings that it makes and the pages that it touches: hence one segment for
# code and constants, and sorting by alignment, which parts small variables from buffers.
quick_start = cc.get_supported_link_arguments('-Wl,-z,noseparate-code',
                                              '-Wl,--sort-section=alignment')
if cc.get_linker_id() == 'ld.bfd'
    quick_start += '-Wl,-T,' + start_script
endif

# LTO would drop the .symver lines. -Bsymbolic-functions keeps our own calls inside the library.
preload = shared_library('kprof',
                         # These two come first, so that their busy code shares a page.
                         'driver_launch.c', 'runtime.c',
                         'api.c', 'bind.c', 'catalog.c', 'cupti.c', 'dlsym.c', 'driver_context.c',
                         'driver_graph.c', 'driver_link.c', 'driver_memory.c', 'driver_module.c',
                         'discover.c', 'fetch.c', 'lifetime.c', 'nvjitlink.c', 'nvrtc.c', 'nvtx.c',
                         'nvtx_payload.c', 'proc_address.c', 'wrapper_gate.c',
                         'wrappers.c',
                         dependencies: record_dep,
                         c_args: ['-fno-lto', '-fdata-sections'],
                         link_args: ['-Wl,--version-script=' + exports_map,
                                     '-Wl,--exclude-libs,ALL', '-Wl,-Bsymbolic-functions',
                                     '-Wl,-z,nodelete', '-Wl,-z,now', quick_start],
                         link_depends: [exports_map, start_script],
                         install: true, install_dir: preload_dir)

subdir('kprof')
