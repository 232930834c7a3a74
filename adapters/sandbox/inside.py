"""The program that runs inside bubblewrap. It is sent there as text, and imports nothing of Longdive."""

import json
import linecache
import resource
import sys
import traceback
import warnings
from pathlib import Path
from typing import Any


def main() -> None:
    job = json.load(sys.stdin)
    for name, (soft, hard) in job["limits"].items():
        resource.setrlimit(getattr(resource, name), (soft, hard))
    sys.path += job["packages"]
    warnings.simplefilter("ignore")
    helpers: dict[str, Any] = {}
    exec(job["prelude"], helpers)
    code = job["code"]
    linecache.cache["main.py"] = (len(code), None, code.splitlines(keepends=True), "main.py")
    try:
        try:
            names = {"__name__": "__main__", "chart": helpers["chart"], "save": helpers["save"]}
            exec(compile(code, "main.py", "exec"), names)
        except SystemExit as stop:
            if stop.code:
                raise
        _save_open_figures()
        for path in sorted(Path().iterdir()):
            if path.is_file():
                helpers["save"](path.name, path.read_bytes())
    except BaseException as error:
        frames = [frame for frame in traceback.extract_tb(error.__traceback__) if frame.filename == "main.py"]
        lines = [*traceback.format_list(frames[-5:]), *traceback.format_exception_only(error)]
        helpers["_send"]({"error": "".join(lines)})


def _save_open_figures() -> None:
    """Code that only shows its plot has still made one."""
    pyplot = sys.modules.get("matplotlib.pyplot")
    if pyplot and not any(Path().glob("*.png")):
        for number in pyplot.get_fignums():
            pyplot.figure(number).savefig(f"figure-{number}.png", bbox_inches="tight")


if __name__ == "__main__":
    main()
