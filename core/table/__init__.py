"""Evidence tables: their columns, rows and cells."""
