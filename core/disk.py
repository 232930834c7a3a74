"""Whether a folder has room. A process that has none cannot record that, so whoever asks looks for itself."""

import errno
import tempfile
from pathlib import Path

_PROBE = bytes(64 * 1024)


def lack_of_room(*folders: Path) -> str:
    """What to tell the user, or "" if all have room. A real write also meets a quota, as free space would not."""
    for folder in folders:
        try:
            with tempfile.TemporaryFile(dir=folder) as file:
                file.write(_PROBE)
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                return f"The disk that holds {folder} is full. Free some space."
    return ""
