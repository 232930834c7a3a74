"""Contracts, settings and pure logic."""
