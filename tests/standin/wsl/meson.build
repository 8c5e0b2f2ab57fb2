# WSL2's arrangement: libcuda.so.1 only forwards to the driver proper.
shared_library('cuda', 'shim.c', soversion: '1', c_args: '-DDRIVER_VERSION=13000', dependencies: dl)
shared_library('cuda.so.1', driver_sources, name_suffix: '1', kwargs: driver_options)
