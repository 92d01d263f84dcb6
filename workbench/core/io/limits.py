"""Limits on page size and page count, checked before any pixel is decoded."""

from workbench.core.errors import WorkbenchError
from workbench.core.io.errors import LimitExceededError

MAX_PAGE_PIXELS = 320_000_000
"""A3 at 1200 dpi is 278 million pixels, and scanners add a margin."""
MAX_PAGE_COUNT = 2000


def check_page_size(width: float, height: float) -> None:
    """Raise `LimitExceededError` if `width * height` exceeds `MAX_PAGE_PIXELS`."""
    if width * height > MAX_PAGE_PIXELS:
        raise create_page_size_error(f"A page of {width:,.0f} × {height:,.0f} pixels")


def create_page_size_error(subject: str) -> LimitExceededError:
    return LimitExceededError(
        f"{subject} is past the limit of {MAX_PAGE_PIXELS // 10**6} megapixels. "
        "Scan it at a lower resolution."
    )


def check_page_count(page_count: int) -> None:
    """Raise `WorkbenchError` if `page_count` is 0 or exceeds `MAX_PAGE_COUNT`."""
    if page_count > MAX_PAGE_COUNT:
        raise LimitExceededError(
            f"It has more than {MAX_PAGE_COUNT:,} pages. Split it into several files."
        )
    if not page_count:
        raise WorkbenchError("It has no pages.")
