"""Gives two backends the same weights and batches, and measures where they differ."""
