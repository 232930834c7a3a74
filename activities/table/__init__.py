"""Plans an evidence table, fills its rows and publishes it."""
