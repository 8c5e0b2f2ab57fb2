# Linked by path, which leaves no run path to the stand-in: the loader picks the driver.
executable('demo', 'demo.c', link_args: standin_cuda.full_path(), link_depends: standin_cuda,
           dependencies: [cuda_headers, nvrtc])
