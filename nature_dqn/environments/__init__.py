"""What an agent plays."""

from . import sdl

sdl.prefer_pygames()
