"""Where a source gives the same quantity as a claim, but otherwise."""
