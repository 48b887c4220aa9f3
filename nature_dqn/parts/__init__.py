"""Parts: the functions and objects that a user hands in, and how a run records, calls and trusts them."""

from .part import Function, Part, function_of, names_code

__all__ = ["Function", "Part", "function_of", "names_code"]
