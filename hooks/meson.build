exports_map = meson.current_source_dir() / 'exports.map'

# Each mapping and each page that is touched slows the start of every process. So code and constants
# share one segment, and sorting by alignment keeps small variables apart from large buffers.
quick_start = cc.get_supported_link_arguments('-Wl,-z,noseparate-code',
                                              '-Wl,--sort-section=alignment')

# LTO would drop the .symver lines. -Bsymbolic-functions keeps our own calls inside the library.
preload = shared_library('kprof',
                         # These two come first, so that their hot code shares a page.
                         'driver_launch.c', 'runtime.c',
                         'api.c', 'binding.c', 'children.c', 'cupti.c', 'discover.c', 'dlsym.c',
                         'driver_allocation.c', 'driver_event.c',
                         'driver_context.c', 'driver_graph.c', 'driver_link.c', 'driver_memory.c',
                         'driver_module.c', 'fetch.c', 'hook.c', 'lifetime.c', 'nvjitlink.c',
                         'nvrtc.c', 'nvtx.c', 'nvtx_payload.c', 'nvtx_tools.c', 'order.c',
                         'nvtx_nccl.c', 'nvtx_xla.c', 'frameworks.c',
                         'phase.c', 'proc_address.c', 'variables.c', 'wrapper_gate.c', 'wrappers.c',
                         dependencies: record_dep,
                         c_args: ['-fno-lto', '-fdata-sections'],
                         link_args: ['-Wl,--version-script=' + exports_map,
                                     '-Wl,--exclude-libs,ALL', '-Wl,-Bsymbolic-functions',
                                     '-Wl,-z,nodelete', '-Wl,-z,now', quick_start],
                         link_depends: exports_map,
                         install: true, install_dir: preload_dir)

subdir('kprof')
