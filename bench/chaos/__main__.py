import sys
import tempfile
from pathlib import Path

from bench.chaos.driver import parse, wreak

options = parse(None)
folder = options.logs or Path(tempfile.mkdtemp(prefix="longdive-chaos-"))
print(f"The logs are in {folder}.", flush=True)
sys.exit(bool(wreak(options, folder.absolute())))
