nvrtc_library = cc.find_library('nvrtc', dirs: [cuda_root / 'lib64', cuda_root / 'lib'])

# Linked by path, which leaves no run path to the stand-in: the loader picks the driver.
executable('demo', 'demo.c', link_args: standin_cuda.full_path(), link_depends: standin_cuda,
           dependencies: [cuda_headers, nvrtc_library])
