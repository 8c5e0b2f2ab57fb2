"""Filters that CuPy compiles at run time, beside cuBLAS and cuFFT, which come ready-made."""

import cupy
from cupyx.scipy import ndimage

image = cupy.arange(256 * 256, dtype=cupy.float32).reshape(256, 256) % 17
for _ in range(5):
    smooth = ndimage.gaussian_filter(image, 2)
    edges = ndimage.sobel(ndimage.median_filter(smooth, 3))
    spectrum = cupy.fft.fft2(edges @ image)
assert cupy.isfinite(spectrum).all()
