# A CUDA 13.5 driver and CUPTI, compiled against that version's headers, which scripts/setup fetches.
latest = run_command('bash', '-c', 'source ../../../scripts/common.sh; echo "$cache/latest/include"',
                     check: true).stdout().strip()
if fs.exists(latest / 'cuda.h')
    shared_library('cuda', driver_sources, 'abi_check.c', soversion: '1',
                   c_args: ['-DDRIVER_VERSION=13050', '-isystem', latest],
                   include_directories: '../../../hooks',
                   dependencies: threads, link_args: '-Wl,-Bsymbolic')
    shared_library('cupti', '../cupti/abi_check.c', '../cupti/activity.c', '../cupti/callbacks.c',
                   soversion: '13', c_args: ['-DCUPTI_MAJOR=13', '-isystem', latest],
                   link_args: ['-Wl,-Bsymbolic', '-Wl,--default-symver'],
                   include_directories: src_include, dependencies: [dl, threads])
endif
