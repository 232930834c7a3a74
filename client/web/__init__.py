"""The web app, the HTTP API, and a report as HTML."""
