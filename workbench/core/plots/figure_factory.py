"""Thread-safe creation and export of themed matplotlib figures."""

import io
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import matplotlib
from matplotlib.figure import Figure

from workbench.core.errors import WorkbenchError

FigureDrawer = Callable[[Figure], object]
SizeInches = tuple[float, float]

FIGURE_SUFFIXES = (".png", ".svg", ".pdf")
_EXPORT_DPI = 200
# rcParams are global: without the lock, a figure for print could get the dark theme's text colour.
_RC_PARAMS_LOCK = threading.RLock()


@dataclass(frozen=True)
class PlotTheme:
    """The colours of a figure."""

    background: str = "white"
    text: str = "#1b2129"
    frame: str = "#596473"
    grid: str = "#c6ccd5"


PRINT_THEME = PlotTheme()


@contextmanager
def create_figure(size: SizeInches, theme: PlotTheme = PRINT_THEME) -> Iterator[Figure]:
    """Yield an empty figure, which must be drawn and rendered before the context exits."""
    rc_params: dict[Any, Any] = {
        "font.size": 9,
        "text.parse_math": False,
        "axes.edgecolor": theme.frame,
        **dict.fromkeys(
            ("figure.facecolor", "axes.facecolor", "legend.facecolor"), theme.background
        ),
        **dict.fromkeys(("grid.color", "legend.edgecolor"), theme.grid),
        **dict.fromkeys(
            ("text.color", "axes.labelcolor", "xtick.color", "ytick.color"), theme.text
        ),
    }
    with _RC_PARAMS_LOCK, matplotlib.rc_context(rc_params):
        yield Figure(size, layout="constrained")


def render_figure(draw: FigureDrawer, size: SizeInches, suffix: str) -> bytes:
    """Call `draw` on a `PRINT_THEME` figure and return it as a file of type `suffix`.

    Raises `WorkbenchError` if `suffix` is not in `FIGURE_SUFFIXES`.
    """
    if suffix.lower() not in FIGURE_SUFFIXES:
        raise WorkbenchError(f"The name of the file must end in {' or '.join(FIGURE_SUFFIXES)}.")
    buffer = io.BytesIO()
    with create_figure(size) as figure:
        draw(figure)
        figure.savefig(buffer, format=suffix[1:].lower(), dpi=_EXPORT_DPI)
    return buffer.getvalue()
