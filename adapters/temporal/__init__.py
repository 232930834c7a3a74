"""Reaching Temporal: a team's server, or a local one that Longdive installs and keeps.

Importing this package does not load the Temporal SDK.
"""

from longdive.adapters.temporal.binary import find_binary
from longdive.adapters.temporal.connection import connect, ui_url
from longdive.adapters.temporal.server import server_address, server_pid, start_server, stop_server

__all__ = ["connect", "find_binary", "server_address", "server_pid", "start_server", "stop_server", "ui_url"]
