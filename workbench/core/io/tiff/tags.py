"""Typed access to tag values, and capture of the errors that tifffile only logs."""

import logging
import math
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

import numpy as np
from tifffile import TiffPage

from workbench.core.io.errors import report_as_damage

_logged_errors: ContextVar[list[str] | None] = ContextVar("logged_errors", default=None)


def _capture_log_record(record: logging.LogRecord) -> bool:
    """Logging filter that diverts the records emitted within `guard_tifffile`."""
    errors = _logged_errors.get()
    if errors is not None and record.levelno >= logging.ERROR:
        errors.append(record.getMessage())
    return errors is None


logging.getLogger("tifffile").addFilter(_capture_log_record)


@contextmanager
def guard_tifffile() -> Iterator[list[str]]:
    """Report tifffile's exceptions as damage, and yield the list of errors that it logs."""
    errors: list[str] = []
    token = _logged_errors.set(errors)
    try:
        # A tag of the wrong type or count can make tifffile raise any exception.
        with report_as_damage(Exception):
            yield errors
    finally:
        _logged_errors.reset(token)


def read_numbers(page: TiffPage, tag: int) -> tuple[float, ...]:
    """Return the finite numbers in `tag`, or () if it is absent. A rational counts as two."""
    with guard_tifffile():
        value = page.tags.valueof(tag, ())
    values = list(value) if isinstance(value, bytes) else np.ravel(value).tolist()
    return tuple(
        number for number in values if isinstance(number, int | float) and math.isfinite(number)
    )


def read_integer(page: TiffPage, tag: int, default: int = 0) -> int:
    return int(next(iter(read_numbers(page, tag)), default))
