"""Simulated signature conditions: another pen, a fax, a stamp, copying and tracing.

Each function takes a greyscale image at 300 dpi and a random generator, and returns a scan.
"""

from collections.abc import Callable
from functools import partial

import cv2
import numpy as np
from skimage.morphology import skeletonize

from tools.benchmarks import conditions
from workbench.core.corrections.pipeline import analyse_page
from workbench.core.embedding.samples import SampleFeatures
from workbench.core.identification.methods.signature.feature_extraction import (
    extract_signature_features,
)
from workbench.core.imaging.background import convert_to_gray
from workbench.core.io import read_page
from workbench.core.io.manifest import ManifestRow
from workbench.core.io.scan import Scan
from workbench.core.utils.arrays import Array, Pixels

Random = np.random.Generator
Condition = Callable[[Pixels, Random], Scan]
Colour = tuple[float, float, float]
"""Fractions of red, green and blue light that an ink absorbs."""
_BLACK, _BLUE, _VIOLET = (1.0, 1.0, 1.0), (0.75, 0.68, 0.35), (0.55, 0.8, 0.35)
_DPI = 300, 300
_PIXELS_PER_MM = 300 / 25.4


def describe_signature(row: ManifestRow, condition: Condition) -> SampleFeatures | None:
    """Return the features of `row` under `condition`, or None if no handwriting is found."""
    image = convert_to_gray(read_page(row.path.read_bytes(), 0).pixels)
    page_layout = analyse_page(condition(image, np.random.default_rng(row.line_number))).page_layout
    return extract_signature_features([page_layout]) if page_layout.lines else None


def _create_scan(ink: Array) -> Scan:
    """Convert `ink` (0 for paper, 1 for full ink) to a scan."""
    return Scan((255 - 255 * ink.astype(np.float32).clip(0, 1)).astype(np.uint8), _DPI)


def _compute_darkness(image: Pixels) -> Array:
    return np.pad(1 - image.astype(np.float32) / 255, 20)


def _blur_image(ink: Array, sigma: float) -> Array:
    return cv2.GaussianBlur(ink.astype(np.float32), (0, 0), sigma)


def _redraw_skeleton(ink: Array, pen_width_px: float) -> Array:
    """Redraw the stroke skeleton with a pen of `pen_width_px`."""
    skeleton = skeletonize(_blur_image(ink, 0.8) > 0.3)
    distance = cv2.distanceTransform((~skeleton).view(np.uint8), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return _blur_image((pen_width_px / 2 + 0.5 - distance).clip(0, 1), 0.7)


def _rotate_image(ink: Array, degrees: float, scale: float = 1) -> Array:
    height, width = ink.shape
    matrix = cv2.getRotationMatrix2D((0, 0), degrees, scale)
    corners = np.array([[0, 0], [width, 0], [0, height], [width, height]]) @ matrix[:, :2].T
    matrix[:, 2] = -corners.min(axis=0)
    return cv2.warpAffine(ink, matrix, np.ceil(np.ptp(corners, axis=0)).astype(int).tolist())


def keep_unchanged(image: Pixels, rng: Random) -> Scan:
    return Scan(image, _DPI)


def simulate_broad_pen(image: Pixels, rng: Random) -> Scan:
    """Simulate a felt pen by widening the strokes by 0.25 mm."""
    return _create_scan(_blur_image(cv2.dilate(_compute_darkness(image), np.ones((4, 4))), 0.7))


def simulate_fine_pen(image: Pixels, rng: Random) -> Scan:
    """Simulate a pale 0.25 mm pen. Skeletonization also distorts stroke junctions."""
    return _create_scan(0.6 * _redraw_skeleton(_compute_darkness(image), 3))


def simulate_rotation(image: Pixels, rng: Random) -> Scan:
    return _create_scan(_rotate_image(_compute_darkness(image), rng.choice([-15, 15])))


def simulate_fax(image: Pixels, rng: Random, dpi_y: int) -> Scan:
    return conditions.simulate_fax(
        _create_scan(_blur_image(_compute_darkness(image), 0.7)).pixels, rng, dpi_y, 0.4
    )


def simulate_ruled_line(image: Pixels, rng: Random) -> Scan:
    """Add a black ruled line through the lower part of the signature, extending beyond it."""
    ink = np.pad(_compute_darkness(image), ((0, 0), (200, 200)))
    cumulative_ink = ink.sum(axis=1).cumsum()
    row = np.searchsorted(cumulative_ink, rng.uniform(0.6, 0.85) * cumulative_ink[-1])
    ink[row : row + 3, 20:-20] = 1
    return _create_scan(_blur_image(ink, 0.7))


def simulate_stamp(
    image: Pixels,
    rng: Random,
    pen_colour: Colour = _BLACK,
    stamp_colour: Colour = (0.55, 0.55, 0.55),
) -> Scan:
    """Add a worn stamp in `stamp_colour` over one end of a signature in `pen_colour`."""
    ink = np.pad(_compute_darkness(image), 130)
    stamp = np.zeros((190, 440), np.uint8)
    cv2.rectangle(stamp, (5, 5), (435, 185), 255, 5)
    cv2.putText(stamp, "RECEIVED", (35, 85), cv2.FONT_HERSHEY_DUPLEX, 2.2, 255, 5)
    cv2.putText(stamp, "Accounts office", (40, 150), cv2.FONT_HERSHEY_DUPLEX, 1.3, 255, 3)
    marks = _rotate_image(stamp.astype(np.float32) / 255, rng.uniform(-15, 15))[
        : len(ink), : ink.shape[1]
    ]
    marks *= _blur_image(rng.standard_normal(marks.shape), 2) > -0.15
    top = (len(ink) - len(marks)) // 2
    absorption = ink[..., None] * pen_colour
    stamped_region = absorption[top : top + len(marks), -marks.shape[1] :]
    stamped_region[:] = 1 - (1 - stamped_region) * (1 - marks[..., None] * stamp_colour)
    return _create_scan(
        _blur_image(
            absorption if np.ptp(pen_colour) or np.ptp(stamp_colour) else absorption[..., 0], 0.7
        )
    )


CONDITIONS: dict[str, Condition] = {
    "unchanged": keep_unchanged,
    "broad pen": simulate_broad_pen,
    "fine pen": simulate_fine_pen,
    "turned by 15°": simulate_rotation,
    "fine fax": partial(simulate_fax, dpi_y=196),
    "poor fax": partial(simulate_fax, dpi_y=98),
    "across a line": simulate_ruled_line,
    "across a grey stamp": simulate_stamp,
    "across a violet stamp": partial(simulate_stamp, pen_colour=_BLUE, stamp_colour=_VIOLET),
    "across a black stamp": partial(simulate_stamp, stamp_colour=_BLACK),
}


def simulate_pasted_copy(image: Pixels, rng: Random) -> Scan:
    """Scale and rotate; with probability 0.5 each, crop up to 40% and photocopy twice."""
    ink = _compute_darkness(image)
    if rng.random() < 0.5:
        cumulative_ink = ink.sum(axis=0).cumsum()
        cropped_fraction = rng.uniform(0.1, 0.4)
        start, stop = np.searchsorted(
            cumulative_ink, cumulative_ink[-1] * np.array([cropped_fraction, 1 - cropped_fraction])
        )
        ink = np.pad(ink[:, start:] if rng.random() < 0.5 else ink[:, :stop], 20)
    ink = _rotate_image(_blur_image(ink, 0.6), rng.uniform(-30, 30), 2 ** rng.uniform(-0.5, 0.5))
    for _ in range(2 * rng.integers(2)):
        ink = _blur_image(ink, 1.1) + 0.07 * _blur_image(rng.normal(0, 3, ink.shape), 1) > 0.35
    return _create_scan(ink)


def simulate_tracing(image: Pixels, rng: Random) -> Scan:
    """Simulate tracing with another pen: 0.1 to 0.3 mm drift per axis and 0.05 mm tremor."""
    ink = _compute_darkness(image)

    def generate_displacement(sigma_mm: float, wavelength_mm: float) -> Array:
        grid_shape = [int(side / (wavelength_mm * _PIXELS_PER_MM)) + 2 for side in ink.shape]
        field = rng.normal(0, sigma_mm * _PIXELS_PER_MM, (*grid_shape, 2)).astype(np.float32)
        return cv2.resize(field, ink.shape[::-1], interpolation=cv2.INTER_CUBIC)

    coordinates = np.dstack(np.indices(ink.shape, np.float32)[::-1])
    coordinates += generate_displacement(rng.uniform(0.1, 0.3), 5) + generate_displacement(0.05, 1)
    tracing = _redraw_skeleton(
        cv2.remap(ink, coordinates, None, cv2.INTER_LINEAR), rng.uniform(3, 6)
    )
    return _create_scan(_rotate_image(tracing, rng.uniform(-10, 10)))
