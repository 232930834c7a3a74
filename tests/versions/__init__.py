"""Refreshes and their schedules."""
