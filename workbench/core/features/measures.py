"""Definitions of the measures computed for each line or word."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import pairwise
from statistics import median

import numpy as np

from workbench.core.features.extraction import SegmentFeatures

# The major axis of a rounder loop is ill-defined.
_MAX_ROUNDNESS_FOR_AXIS = 0.8


@dataclass(frozen=True)
class MeasureUnit:
    """A display unit, with its conversion from pixels."""

    symbol: str
    decimals: int
    length_exponent: int = 0
    """1 for mm, 2 for mm², -1 for a count per stroke length, 0 if dimensionless."""
    factor: float = 1


DEGREES = MeasureUnit("°", 1)
RATIO = MeasureUnit("", 2)
MILLIMETRES = MeasureUnit("mm", 2, length_exponent=1)
SQUARE_MILLIMETRES = MeasureUnit("mm²", 2, length_exponent=2)
PER_CENTIMETRE = MeasureUnit("per cm", 2, length_exponent=-1, factor=10)


@dataclass(frozen=True)
class Measure:
    """A named scalar measurement of a line or word."""

    name: str
    unit: MeasureUnit
    description: str
    compute_in_pixels: Callable[[SegmentFeatures], float | None]
    confounder: str = ""
    """What may determine the value instead of the writer: "paper", "pen", "text" or ""."""

    @property
    def title(self) -> str:
        """The name followed by the unit symbol."""
        return f"{self.name} ({self.unit.symbol})" if self.unit.symbol else self.name

    @property
    def key(self) -> str:
        return self.name.lower().replace(" ", "_").replace("-", "_")

    def compute_value(self, segment: SegmentFeatures) -> float | None:
        """Return the value for `segment` in `unit`.

        Returns None if the measure is undefined for `segment`, or needs a resolution that is
        unknown.
        """
        value = self.compute_in_pixels(segment)
        if value is None or (self.unit.length_exponent and segment.pixels_per_mm is None):
            return None
        return float(
            value * self.unit.factor / (segment.pixels_per_mm or 1) ** self.unit.length_exponent
        )


def _compute_median(values: Iterable[float]) -> float | None:
    value_list = list(values)
    return median(value_list) if value_list else None


def _compute_x_height(segment: SegmentFeatures) -> float:
    return segment.zones.baseline - segment.zones.midline


def _divide_by_stroke_length(count: int, segment: SegmentFeatures) -> float | None:
    return count / segment.skeleton.length if segment.skeleton.length else None


def _compute_loop_slant(segment: SegmentFeatures) -> float | None:
    """Return the axial mean of the oval loops' slants, in degrees.

    Angles are doubled before averaging, because axes at 1 and 179 degrees are nearly parallel.
    """
    slants = [90 - loop.angle for loop in segment.loops if loop.roundness < _MAX_ROUNDNESS_FOR_AXIS]
    if not slants:
        return None
    return float(np.angle(np.exp(2j * np.radians(slants)).sum(), deg=True) / 2)


MEASURES = (
    Measure(
        "Slant",
        DEGREES,
        "How far the downstrokes lean from upright on the baseline; positive is to the right.",
        lambda segment: segment.slant_to_baseline,
    ),
    Measure(
        "Baseline slope",
        DEGREES,
        "How much a line climbs to the right, after the page as a whole has been levelled.",
        lambda segment: segment.zones.slope,
        confounder="paper",
    ),
    Measure(
        "Middle zone",
        MILLIMETRES,
        "The height of small letters such as a, e and n, from the baseline to the midline.",
        _compute_x_height,
    ),
    Measure(
        "Height above baseline",
        MILLIMETRES,
        "How far the tallest letters, such as l and capitals, reach above the baseline.",
        lambda segment: segment.zones.baseline - segment.zones.top,
    ),
    Measure(
        "Depth below baseline",
        MILLIMETRES,
        "How far the longest tails, such as those of g and y, reach below the baseline.",
        lambda segment: segment.zones.bottom - segment.zones.baseline,
    ),
    Measure(
        "Tall to small letters",
        RATIO,
        "The height above the baseline divided by the middle zone, whatever the writing's size.",
        lambda segment: (segment.zones.baseline - segment.zones.top) / _compute_x_height(segment),
    ),
    Measure(
        "Word length",
        MILLIMETRES,
        "The distance from a word's first ink to its last, which depends on what was written.",
        lambda segment: _compute_median(word.box.width for word in segment.line.words),
        confounder="text",
    ),
    Measure(
        "Word aspect ratio",
        RATIO,
        "A word's length divided by its height, which depends on what was written.",
        lambda segment: _compute_median(
            word.box.width / word.box.height for word in segment.line.words
        ),
        confounder="text",
    ),
    Measure(
        "Word gap",
        MILLIMETRES,
        "The level distance from the end of one word to the start of the next.",
        lambda segment: _compute_median(
            right_word.box.x - left_word.box.right
            for left_word, right_word in pairwise(segment.line.words)
        ),
    ),
    Measure(
        "Line spacing",
        MILLIMETRES,
        "The distance from one baseline to the next, which ruled paper dictates.",
        lambda segment: segment.line_spacing,
        confounder="paper",
    ),
    Measure(
        "Stroke width",
        MILLIMETRES,
        "The ink's area divided by the strokes' length, which says more of the pen than the hand.",
        lambda segment: segment.skeleton.stroke_width,
        confounder="pen",
    ),
    Measure(
        "End points",
        PER_CENTIMETRE,
        "How often a stroke starts or stops along its length; print has more than cursive.",
        lambda segment: _divide_by_stroke_length(len(segment.skeleton.end_points), segment),
    ),
    Measure(
        "Junctions",
        PER_CENTIMETRE,
        "How often strokes meet or cross along their length.",
        lambda segment: _divide_by_stroke_length(len(segment.skeleton.junctions), segment),
    ),
    Measure(
        "Loops",
        PER_CENTIMETRE,
        "How often a stroke closes paper in, along its length; a broad pen fills small loops.",
        lambda segment: _divide_by_stroke_length(len(segment.loops), segment),
    ),
    Measure(
        "Loop area",
        SQUARE_MILLIMETRES,
        "The paper inside a loop.",
        lambda segment: _compute_median(loop.area for loop in segment.loops),
    ),
    Measure(
        "Loop length",
        MILLIMETRES,
        "The inside of a loop along its long axis.",
        lambda segment: _compute_median(loop.length for loop in segment.loops),
    ),
    Measure(
        "Loop roundness",
        RATIO,
        "A loop's width divided by its length: 1 for a circle, and near 0 for a slit.",
        lambda segment: _compute_median(loop.roundness for loop in segment.loops),
    ),
    Measure(
        "Loop lean",
        DEGREES,
        "How far the long axis of oval loops leans from upright; positive is to the right.",
        _compute_loop_slant,
    ),
)
