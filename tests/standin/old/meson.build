# A CUDA 12.2 driver: it cannot name a handle, list a module's functions or tell a stream's device.
shared_library('cuda', driver_sources, soversion: '1', c_args: '-DDRIVER_VERSION=12020',
               kwargs: driver_options)
