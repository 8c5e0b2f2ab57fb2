"""Unpack one conda-forge package into FOLDER/prefix; with --solve, its dependencies too.

Usage: conda_fetch.py [--solve] SPEC FOLDER

Rattler is the conda project's own client library. It comes from PyPI, so a machine needs no conda.
"""

import asyncio
import sys
from pathlib import Path

import rattler


async def alone(gateway: rattler.Gateway, spec: str) -> list[rattler.RepoDataRecord]:
    answers = await gateway.query(["conda-forge"], ["linux-64"], [spec], recursive=False)
    records = [record for answer in answers for record in answer]
    if not records:
        sys.exit(f"conda-forge has no {spec}")
    return [max(records, key=lambda record: (record.version, record.build_number))]


async def solved(gateway: rattler.Gateway, spec: str) -> list[rattler.RepoDataRecord]:
    machine = rattler.VirtualPackage.detect()
    return await rattler.solve(["conda-forge"], [spec], gateway, virtual_packages=machine)


async def fetch(spec: str, folder: Path, solve: bool) -> None:
    gateway = rattler.Gateway(cache_dir=folder / "index")
    await rattler.install(
        await (solved if solve else alone)(gateway, spec),
        folder / "prefix",
        cache_dir=folder / "packages",
        execute_link_scripts=False,
        show_progress=False,
    )


if __name__ == "__main__":
    asyncio.run(fetch(sys.argv[-2], Path(sys.argv[-1]), "--solve" in sys.argv))
