"""Unpack one conda-forge package, without its dependencies, into FOLDER/prefix.

Usage: conda_fetch.py SPEC FOLDER

Rattler is the conda project's own client library. It comes from PyPI, so a machine needs no conda.
"""

import asyncio
import sys
from pathlib import Path

import rattler


async def fetch(spec: str, folder: Path) -> None:
    gateway = rattler.Gateway(cache_dir=folder / "index")
    answers = await gateway.query(["conda-forge"], ["linux-64"], [spec], recursive=False)
    records = [record for answer in answers for record in answer]
    if not records:
        sys.exit(f"conda-forge has no {spec}")
    newest = max(records, key=lambda record: (record.version, record.build_number))
    await rattler.install(
        [newest],
        folder / "prefix",
        cache_dir=folder / "packages",
        execute_link_scripts=False,
        show_progress=False,
    )


if __name__ == "__main__":
    asyncio.run(fetch(sys.argv[1], Path(sys.argv[2])))
