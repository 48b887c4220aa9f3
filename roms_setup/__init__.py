"""Finds, verifies and imports Atari ROMs."""
