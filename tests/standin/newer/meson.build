# A driver from the future, with a new cuLaunchKernel for callers that ask for more than CUDA 13.5.
shared_library('cuda', driver_sources, soversion: '1', c_args: '-DDRIVER_VERSION=99000',
               kwargs: driver_options)
