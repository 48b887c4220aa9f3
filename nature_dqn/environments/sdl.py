"""ale-py and pygame each bring an SDL2.dll, and a Windows process uses only the first that is loaded.

pygame, which draws Gymnasium's environments, refuses to start on an older one than its own. ale-py takes any.
"""

import ctypes
import sys
from importlib.util import find_spec
from pathlib import Path


def prefer_pygames() -> None:
    """Call this before ale-py is imported."""
    if sys.platform == "win32" and (pygame := find_spec("pygame")) and pygame.origin:
        for library in Path(pygame.origin).parent.glob("SDL2.dll"):
            ctypes.CDLL(str(library))
