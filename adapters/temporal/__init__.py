"""Finding, starting and reaching a Temporal server."""
