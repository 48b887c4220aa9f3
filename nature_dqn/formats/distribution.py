"""What a last layer with several outputs for each action holds: C51's atoms, or quantiles."""

import math
from typing import NamedTuple

MOST_ATOMS = 10_000


class Distribution(NamedTuple):
    """As text it is none, 51:-10:10 (atoms, and the returns at the first and the last), or quantiles:200."""

    atoms: int = 1
    support: tuple[float, float] | None = None  # None for quantiles

    @classmethod
    def parse(cls, text: object) -> "Distribution":
        match str(text).lower().split(":"):
            case ["none"]:
                return cls()
            case ["quantiles", atoms] if 1 < int(atoms) <= MOST_ATOMS:
                return cls(int(atoms))
            case [atoms, low, high] if 1 < int(atoms) <= MOST_ATOMS:
                if -math.inf < float(low) < float(high) < math.inf:
                    return cls(int(atoms), (float(low), float(high)))
        raise ValueError(f"{text!r} is no distribution")

    @property
    def is_quantiles(self) -> bool:
        return self.atoms > 1 and self.support is None

    def __str__(self) -> str:
        if self.support:
            low, high = self.support
            return f"{self.atoms}:{low:.9g}:{high:.9g}"
        return f"quantiles:{self.atoms}" if self.is_quantiles else "none"


C51 = Distribution(51, (-10.0, 10.0))  # as in its paper, Rainbow's and Dopamine
