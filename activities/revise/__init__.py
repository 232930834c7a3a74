"""The steps that only a revision has."""
