"""A backend-neutral description of a network, and its weights file."""
