"""Evidence tables."""
