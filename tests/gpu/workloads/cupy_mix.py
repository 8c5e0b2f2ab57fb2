"""CuPy's run-time compiled kernels, the libraries it calls, and a captured graph."""

import cupy

squared_difference = cupy.ElementwiseKernel("T x, T y", "T z", "z = (x - y) * (x - y)", "distance")
twice = cupy.RawKernel(
    'extern "C" __global__ void twice(float *x) { x[threadIdx.x] *= 2; }', "twice"
)

for dtype in (cupy.float32, cupy.float64) * 3:
    x = cupy.random.rand(128, 128, dtype=dtype)
    squared_difference(x @ x, x).sum(axis=0)
    cupy.sort(x.ravel())
    cupy.fft.fft(x)

stream = cupy.cuda.Stream(non_blocking=True)
with stream:
    ones = cupy.ones(32, cupy.float32)
    twice((1,), (32,), (ones,))
    stream.begin_capture()
    twice((1,), (32,), (ones,))
    graph = stream.end_capture()
    for _ in range(9):
        graph.launch(stream)
    assert ones.get()[0] == 1024
cupy.cuda.Device().synchronize()
