"""Runs a median filter, and prints what CuPy says about the kernels that it compiled for it.

Each kernel's cubin is left in the current folder, for cuobjdump.
"""

import json
import os
import re
from pathlib import Path

import cupy
import numpy
from cupyx.scipy import ndimage

image = cupy.asarray(numpy.arange(256 * 256, dtype=numpy.float32).reshape(256, 256) % 17)
# Each thread sorts the 185 values of its window in local memory.
ndimage.median_filter(image, (5, 37)).get()

# CuPy shows the attributes of raw kernels only, so each cached cubin is loaded again as one.
attributes = {}
for cached in Path(os.environ["CUPY_CACHE_DIR"]).glob("*.cubin"):
    content = cached.read_bytes()
    cubin = Path(cached.name)
    # CuPy puts a checksum first and drops the last byte, a zero, which cuobjdump needs.
    cubin.write_bytes(content[content.index(b"\x7fELF") :] + b"\0")
    module = cupy.RawModule(path=str(cubin))
    for name in set(re.findall(rb"\.text\.(cupy\w+)", content)):
        attributes[name.decode()] = module.get_function(name.decode()).attributes
print(json.dumps(attributes))
