"""Writes the generated parts of the manual, and builds its site."""
