"""Full Python with numpy, sympy and matplotlib, in Linux namespaces that hold nothing but its libraries."""

import asyncio
import json
import math
import os
import platform
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from longdive.adapters.sandbox import seccomp
from longdive.adapters.sandbox.outcome import (
    MAX_FILE_BYTES,
    MAX_STREAM_BYTES,
    PRELUDE,
    TOO_MUCH_OUTPUT,
    Outcome,
    SandboxLimits,
    read_outcome,
)
from longdive.core.heartbeat import heartbeat
from longdive.core.text.sanitize import one_line

_PACKAGES = ("numpy", "sympy", "matplotlib")
_SYSTEM_LIBRARIES = ("/usr/lib", "/usr/lib64", "/lib", "/lib64", "/etc/ld.so.cache")
_VARIABLES = {"HOME": "/tmp", "MPLBACKEND": "Agg", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
_FOLDER_BYTES = 16_000_000
# The limit is on processor time, so that a busy machine does not fail sound code. The clock ends code that waits.
_CLOCK_FACTOR, _START_SECONDS = 3, 10


class Bubblewrap:
    name = "bubblewrap"
    abilities = (
        "It is full Python with numpy and sympy. For a plot that `chart` cannot draw, use matplotlib, with "
        'Latin labels, and `savefig("name.png")`.'
    )

    async def run(self, code: str, limits: SandboxLimits) -> Outcome:
        process = await _start()
        assert process.stdin and process.stdout
        printed, error = bytearray(), ""
        try:
            heartbeat(seconds := limits.seconds * _CLOCK_FACTOR + _START_SECONDS)
            async with asyncio.timeout(seconds):
                process.stdin.write(_job(code, limits))
                process.stdin.close()
                while len(printed) <= MAX_STREAM_BYTES and (chunk := await process.stdout.read(1 << 16)):
                    printed += chunk
                if len(printed) > MAX_STREAM_BYTES:
                    error = TOO_MUCH_OUTPUT
                elif (status := await process.wait()) in (128 + signal.SIGXCPU, 128 + signal.SIGKILL):
                    error = limits.out_of_time
                elif status:
                    error = (
                        f"Python stopped with status {status}. It may use {limits.memory_mb} MB of memory."
                    )
        except TimeoutError:
            error = limits.out_of_time
        finally:
            with suppress(ProcessLookupError):
                process.kill()
            await process.stdout.read()
            await process.wait()
        return read_outcome(printed.decode(errors="replace"), error)


@cache
def why_unavailable() -> str:
    """Why this sandbox cannot run here, and the fix. Empty if it can."""
    if sys.platform != "linux" or platform.machine() not in seccomp.MACHINES:
        return "it needs Linux on x86-64 or ARM64. Use such a worker"
    if not all(map(find_spec, _PACKAGES)):
        return "numpy, sympy or matplotlib is missing. Install longdive[science]"
    if not shutil.which("bwrap"):
        return "bwrap is not on the PATH. Install bubblewrap"
    with ThreadPoolExecutor(1) as thread:  # The caller's own may have an event loop.
        trial = thread.submit(asyncio.run, Bubblewrap().run("import numpy", SandboxLimits(10, 1024))).result()
    if trial.error:
        cause = one_line(trial.output or trial.error, 200)
        return f"a trial failed ({cause}). Allow unprivileged user namespaces"
    _compile_packages()
    return ""


def _compile_packages() -> None:
    """uv installs no bytecode, and the sandbox cannot save any, so every run would spend seconds compiling."""
    caches = [Path(spec.cached) for spec in map(find_spec, _PACKAGES) if spec and spec.cached]
    if any(not cached.exists() and os.access(cached.parents[1], os.W_OK) for cached in caches):
        with tempfile.TemporaryDirectory() as home, suppress(subprocess.TimeoutExpired):
            command = [sys.executable, "-I", "-c", "import numpy, sympy, matplotlib.pyplot"]
            subprocess.run(command, env=_VARIABLES | {"HOME": home}, capture_output=True, timeout=120)


async def _start() -> asyncio.subprocess.Process:
    rules, writing = os.pipe()
    try:
        with os.fdopen(writing, "wb") as pipe:
            pipe.write(seccomp.program(platform.machine()))
        return await asyncio.create_subprocess_exec(
            shutil.which("bwrap") or "bwrap",
            *("--seccomp", str(rules), *_arguments()),
            stdin=asyncio.subprocess.PIPE,
            stdout=asyncio.subprocess.PIPE,
            stderr=asyncio.subprocess.STDOUT,
            pass_fds=[rules],
            env=_VARIABLES,  # Not --clearenv: bwrap's own variables could be read in /proc.
        )
    finally:
        os.close(rules)


def _arguments() -> list[str]:
    python = str(Path(getattr(sys, "_base_executable", sys.executable)).resolve())
    own = [
        str(Path(python).parents[1] / "lib"),
        f"{sys.base_prefix}/lib",
        sysconfig.get_path("stdlib"),
        python,
    ]
    arguments = ["--unshare-all", "--unshare-user", "--uid", "65534", "--gid", "65534", "--cap-drop", "ALL"]
    arguments += ["--hostname", "sandbox", "--die-with-parent", "--new-session", "--proc", "/proc"]
    for folder in "/tmp", "/output":
        arguments += ["--size", str(_FOLDER_BYTES), "--tmpfs", folder]
    for path in dict.fromkeys([*_SYSTEM_LIBRARIES, *own, *_package_folders()]):
        arguments += ["--ro-bind-try", path, path]
    arguments += ["--dev", "/dev", "--remount-ro", "/dev", "--remount-ro", "/", "--chdir", "/output"]
    program = Path(__file__).with_name("inside.py").read_text(encoding="utf-8")
    return [*arguments, python, "-I", "-S", "-B", "-X", "utf8", "-c", program]


def _package_folders() -> list[str]:
    specs = map(find_spec, _PACKAGES)
    return sorted({str(Path(spec.origin).parents[1]) for spec in specs if spec and spec.origin})


def _job(code: str, limits: SandboxLimits) -> bytes:
    seconds, memory = math.ceil(limits.seconds), limits.memory_mb << 20
    allowed = {
        "RLIMIT_CPU": (seconds, seconds + 1),
        "RLIMIT_AS": (memory, memory),
        "RLIMIT_FSIZE": (MAX_FILE_BYTES, MAX_FILE_BYTES),
        "RLIMIT_NOFILE": (256, 256),
        "RLIMIT_CORE": (0, 0),
    }
    job = {"code": code, "prelude": PRELUDE, "packages": _package_folders(), "limits": allowed}
    return json.dumps(job).encode()
