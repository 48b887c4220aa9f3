"""Numbers as people read them."""

import math


def score_text(score: float, thousands: str = "") -> str:
    """Show one decimal, or as many as three significant digits take: 290.7, 18.5, 5.0, 0.016."""
    if not math.isfinite(score) or abs(score) >= 10 or score == round(score, 1):
        return f"{score:{thousands}.1f}"
    text = f"{score:.3g}"
    return text if "." in text or "e" in text else f"{text}.0"
