"""Formatting of a likelihood ratio as a number."""


def format_log10_lr(log10_lr: float) -> str:
    """Format an LR as "1,200" or "1/35"; its precision justifies only two significant digits."""
    magnitude = compute_rounded_magnitude(log10_lr)
    magnitude_text = f"{magnitude:,.{1 if magnitude < 10 else 0}f}".removesuffix(".0")
    return magnitude_text if log10_lr >= 0 or magnitude_text == "1" else f"1/{magnitude_text}"


def compute_rounded_magnitude(log10_lr: float) -> float:
    """Return max(LR, 1 / LR), rounded to two significant digits."""
    return float(f"{10 ** abs(log10_lr):.2g}")
