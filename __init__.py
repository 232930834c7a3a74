"""Longdive: deep research on Temporal. The Python API is `longdive.client`."""
