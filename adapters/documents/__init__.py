"""Files and pages as clean text."""
