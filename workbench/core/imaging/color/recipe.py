"""A repeatable sequence of display adjustments, applied to the pixels of an original."""

from dataclasses import dataclass, field

import cv2
import numpy as np

from workbench.core.imaging.color.deconvolution import Separation
from workbench.core.imaging.color.paper import PaperMap
from workbench.core.imaging.image_enhancement import Enhancement
from workbench.core.utils.arrays import Pixels
from workbench.core.utils.geometry import Box

# Output standard deviation of each principal component, in levels. The floor on the input's keeps
# quantisation noise from being stretched without limit.
_TARGET_SD, _MIN_INPUT_SD = 45, 2
_MAX_SAMPLE_COUNT = 250_000


@dataclass(frozen=True)
class DecorrelationStretch:
    """An affine colour transform that equalises the variance of the principal components."""

    box: Box
    """The region from whose darker pixels the transform was computed."""
    matrix: tuple[tuple[float, float, float, float], ...]
    """3 x 4, from RGB to RGB."""

    @staticmethod
    def from_region(pixels: Pixels, box: Box) -> DecorrelationStretch:
        """Fit the transform to the marks in `box` of the RGB image `pixels`."""
        step = 1 + int(np.sqrt(box.width * box.height / _MAX_SAMPLE_COUNT))
        region = np.ascontiguousarray(pixels[box.slices][::step, ::step])
        gray = cv2.cvtColor(region, cv2.COLOR_RGB2GRAY)
        threshold, _ = cv2.threshold(gray, 0, 255, cv2.THRESH_OTSU)
        marks = region[gray <= max(threshold, gray.min())].astype(float)
        scatter, mean = cv2.calcCovarMatrix(marks, None, cv2.COVAR_NORMAL | cv2.COVAR_ROWS)
        variances, axes = np.linalg.eigh(scatter / len(marks))
        gains = _TARGET_SD / np.sqrt(np.maximum(variances, _MIN_INPUT_SD**2))
        linear = axes * gains @ axes.T
        matrix = np.column_stack([linear, 110 - linear @ mean[0]])
        return DecorrelationStretch(box, tuple(map(tuple, matrix.round(4).tolist())))

    def __str__(self) -> str:
        return f"decorrelation stretch fitted to {format_box(self.box)}"


@dataclass(frozen=True)
class Recipe:
    """The adjustments of a view, applied in the order of the fields. It is stored by field name."""

    separation: Separation | None = None
    stretch: DecorrelationStretch | None = None
    enhancement: Enhancement = field(default_factory=Enhancement)

    @property
    def is_identity(self) -> bool:
        return self == Recipe()

    def apply(self, pixels: Pixels, box: Box, paper: PaperMap | None) -> Pixels:
        """Return the adjusted `pixels`, which show `box` of an image and may be downsampled.

        `paper` is that image's, and is required only with a `separation`.
        """
        if self.separation and paper:
            pixels = self.separation.render(pixels, box, paper)
        if self.stretch:
            pixels = cv2.transform(pixels, np.array(self.stretch.matrix))
        return self.enhancement.apply(pixels)

    def render_region(self, pixels: Pixels, box: Box) -> Pixels:
        """Return `box` of the whole image `pixels`, adjusted at full resolution."""
        paper = PaperMap.from_pixels(pixels, self.separation.scale) if self.separation else None
        return self.apply(pixels[box.slices], box, paper)

    def __str__(self) -> str:
        steps = (
            self.separation,
            self.stretch,
            self.enhancement != Enhancement() and self.enhancement,
        )
        return "; then ".join(str(step) for step in steps if step) or "no adjustment"


def format_box(box: Box) -> str:
    return f"{box.width} × {box.height} pixels at x {box.x}, y {box.y}"
