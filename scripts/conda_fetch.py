"""Unpack conda-forge packages into FOLDER/prefix; with --solve, their dependencies too.

Usage: conda_fetch.py [--solve] SPEC... FOLDER

Rattler is the conda project's own client library. It comes from PyPI, so a machine needs no conda.
"""

import asyncio
import os
import sys
from pathlib import Path

import rattler


async def newest(gateway: rattler.Gateway, spec: str) -> rattler.RepoDataRecord:
    platforms = [rattler.Platform.current(), rattler.Platform("noarch")]
    answers = await gateway.query(["conda-forge"], platforms, [spec], recursive=False)
    records = [record for answer in answers for record in answer]
    if not records:
        sys.exit(f"conda-forge has no {spec}")
    return max(records, key=lambda record: (record.version, record.build_number))


async def alone(gateway: rattler.Gateway, specs: list[str]) -> list[rattler.RepoDataRecord]:
    return [await newest(gateway, spec) for spec in specs]


async def solved(gateway: rattler.Gateway, specs: list[str]) -> list[rattler.RepoDataRecord]:
    machine = rattler.VirtualPackage.detect()
    return await rattler.solve(["conda-forge"], specs, gateway, virtual_packages=machine)


async def fetch(specs: list[str], folder: Path, solve: bool) -> None:
    gateway = rattler.Gateway(cache_dir=folder / "index")
    await rattler.install(
        await (solved if solve else alone)(gateway, specs),
        folder / "prefix",
        cache_dir=folder / "packages",
        execute_link_scripts=False,
        show_progress=False,
    )


if __name__ == "__main__":
    *specs, folder = (word for word in sys.argv[1:] if word != "--solve")
    asyncio.run(fetch(specs, Path(folder), "--solve" in sys.argv))
    # Python aborts if it shuts down while one of Rattler's threads still runs Python code.
    os._exit(0)
