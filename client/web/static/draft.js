// Keeps the draft of a live run up to date.
