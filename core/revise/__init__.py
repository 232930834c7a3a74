"""A revision of a finished report: what is asked, what is planned, and what came of it."""
