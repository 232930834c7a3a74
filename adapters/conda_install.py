"""Installs a program from conda-forge: `python -m THIS PACKAGE VERSION TARGET`.

It is a process of its own, so that it can be timed out and the package manager never loads into a worker.
"""

import asyncio
import os
import shutil
import sys
from pathlib import Path

KNOWN_SHA256 = {
    "pandoc-3.9.0.2-ha770c72_0.conda": "d46f76ed09396e3bd1dc11030b3d0d222c25ba8d92f3cde08bc6fbd1eec4f9e0",
    "temporalio-cli-1.7.0-h643be8f_0.conda": (
        "e9f74c86435a94c29c3dd4118c68743d0e6ab871fb58a1413899a79a3b97eb72"
    ),
}


async def install_binary(package: str, version: str, target: Path) -> None:
    """`target` appears whole or not at all. The caller holds the lock on its folder."""
    from rattler import Gateway, VirtualPackage, install, solve

    staging = target.with_name("staging")
    shutil.rmtree(staging, ignore_errors=True)  # What a killed install left behind.
    try:
        records = await solve(
            ["conda-forge"],
            [f"{package}=={version}"],
            gateway=Gateway(cache_dir=staging / "index"),
            virtual_packages=VirtualPackage.detect(),
        )
        record = next(record for record in records if record.name.normalized == package)
        known = KNOWN_SHA256.get(record.file_name)
        if known and (record.sha256 or b"").hex() != known:
            raise ValueError(f"{record.file_name} does not have the expected checksum")
        await install([record], staging / "prefix", cache_dir=staging / "packages", show_progress=False)
        program = staging / "prefix" / "bin" / target.name
        with program.open("rb") as file:
            os.fsync(file.fileno())
        program.replace(target)
    finally:
        shutil.rmtree(staging, ignore_errors=True)


if __name__ == "__main__":
    try:
        asyncio.run(install_binary(sys.argv[1], sys.argv[2], Path(sys.argv[3])))
    except Exception as error:
        sys.exit(" ".join(str(error).split()))
