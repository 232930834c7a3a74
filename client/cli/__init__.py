"""The command line. `table` lists the commands, and `invocation` says how to write one."""

from longdive.client.cli.entry import main

__all__ = ["main"]
