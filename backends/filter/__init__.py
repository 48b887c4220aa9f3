"""The filter backend."""
