"""What happens, in order. Deterministic, with no I/O."""
