"""Longdive as a tool for other agents."""
