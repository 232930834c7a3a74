"""Reading and checking a report from anywhere else."""
