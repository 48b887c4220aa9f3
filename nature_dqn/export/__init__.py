"""Writing a network for other frameworks."""
