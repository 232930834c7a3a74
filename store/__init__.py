"""Everything a run has found, paid for and said."""
