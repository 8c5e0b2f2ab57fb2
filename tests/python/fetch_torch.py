"""Make FOLDER/prefix a Python environment from conda-forge, whose PyTorch needs no CUDA.

Usage: fetch_torch.py FOLDER SPEC...
"""

import asyncio
import sys
from pathlib import Path

import rattler


async def fetch(folder, specs):
    records = await rattler.solve(
        ["conda-forge"],
        specs,
        gateway=rattler.Gateway(cache_dir=folder / "index"),
        virtual_packages=rattler.VirtualPackage.detect(),
    )
    await rattler.install(
        records,
        folder / "prefix",
        cache_dir=folder / "packages",
        execute_link_scripts=False,
        show_progress=False,
    )


if __name__ == "__main__":
    asyncio.run(fetch(Path(sys.argv[1]), sys.argv[2:]))
