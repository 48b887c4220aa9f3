from ..progress import Progress  # noqa: F401
