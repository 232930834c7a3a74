"""Breaks a team's deployment at random while its runs are steered, then checks what Longdive promises.

uv run python -m bench.chaos [--seed 1] [--faults 1000] [--sabotage NAME]...

The seed fixes the order of the faults, their lengths, and each run's kind, cap and commands. What they hit also
depends on timing.
"""
