"""Readers of other frameworks' weight files."""
