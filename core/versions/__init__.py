"""How runs that start from each other are linked, and how two reports differ."""
