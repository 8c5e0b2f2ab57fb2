# The workloads are compiled by the suite, with the nvcc of the machine that has the GPU.

cupti_include = []
if fs.is_dir(cuda_root / 'extras/CUPTI/include')
    cupti_include = ['-isystem', cuda_root / 'extras/CUPTI/include']
endif
cupti = cc.find_library('cupti', required: false,
                        dirs: [cuda_root / 'lib64', cuda_root / 'lib',
                               cuda_root / 'extras/CUPTI/lib64'])

# A sanitized library cannot be injected into a program that is not.
if cupti.found()
    shared_library('activity', 'activity.c', c_args: cupti_include,
                   dependencies: [cuda_headers, cupti], override_options: ['b_sanitize=none'])
endif
