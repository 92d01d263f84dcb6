"""Data augmentation of ink masks: other pens, sizes and capture devices."""

from dataclasses import dataclass

import cv2
import numpy as np

from workbench.core.imaging.pixel_classes import WORKING_DPI
from workbench.core.utils.arrays import Mask, Pixels

FAX_DPI = (204, 98)
_PADDING_PX = 10
# Probability of each augmentation. Most writing has an ordinary pen, size and scan quality.
_FELT_PEN_RATE, _RESCALE_RATE, _FAX_RATE, _ROUGH_EDGE_RATE, _SMEAR_RATE = (
    0.25,
    0.3,
    0.12,
    0.12,
    0.06,
)
# Smear length in working pixels, and edge noise in grey levels.
_SMEAR_LENGTH_PX, _EDGE_NOISE_STD = 7, 55


@dataclass(frozen=True)
class Augmentation:
    """Parameters of one augmentation; the defaults leave the geometry unchanged."""

    scale: float = 1.0
    dilation: float = 0.0
    """Ink spread on each side of a stroke, in working pixels."""
    is_faxed: bool = False
    shear: float = 0.0
    """Pixels to the right per pixel up."""
    stretch: float = 1.0
    has_rough_edges: bool = False
    """Whether to add edge noise, as in a carbon copy or a dithered scan."""
    smear_angle: float | None = None
    """Direction, in radians, in which camera shake or a chisel nib broadens strokes."""

    @staticmethod
    def sample_random(rng: np.random.Generator) -> Augmentation:
        """Sample a random pen and capture condition, without changing shear or stretch."""
        rates = (_FELT_PEN_RATE, _RESCALE_RATE, _FAX_RATE, _ROUGH_EDGE_RATE, _SMEAR_RATE)
        is_felt_pen, is_rescaled, is_faxed, has_rough_edges, is_smeared = (
            rng.random(len(rates)) < rates
        ).tolist()
        scale = float(np.exp(rng.uniform(-0.8, 0.4) if is_rescaled else rng.normal(0, 0.04)))
        return Augmentation(
            scale,
            scale * (rng.uniform(1, 4) if is_felt_pen else rng.uniform(0, 0.8)),
            is_faxed and scale > 0.8,
            has_rough_edges=has_rough_edges,
            smear_angle=rng.uniform(0, np.pi) if is_smeared and scale > 0.8 else None,
        )

    def apply(self, ink: Mask) -> Mask:
        """Return the augmented, padded mask, or `ink` itself if the result would be empty."""
        gray = cv2.GaussianBlur(
            np.pad(ink, _PADDING_PX).view(np.uint8) * np.uint8(255), (0, 0), 0.7
        )
        dilation_radius, dilation_remainder = int(self.dilation), self.dilation % 1
        kernel = cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (2 * dilation_radius + 1,) * 2)
        gray = cv2.dilate(self._apply_affine(gray), kernel)
        if self.smear_angle is not None:
            gray = cv2.dilate(gray, _create_line_kernel(self.smear_angle))
        gray = cv2.GaussianBlur(gray, (0, 0), 0.8 * min(1, self.scale))
        threshold = np.float32(120 - 90 * dilation_remainder)
        if self.has_rough_edges:
            noise = np.random.default_rng(gray.size).standard_normal(gray.shape, np.float32)
            threshold = np.maximum(threshold + _EDGE_NOISE_STD * noise, 15)
        augmented = _simulate_fax(gray > threshold) if self.is_faxed else gray > threshold
        return augmented if augmented.any() else ink

    def _apply_affine(self, gray: Pixels) -> Pixels:
        height, width = gray.shape
        matrix = np.array([[self.stretch, -self.shear, max(self.shear * height, 0)], [0, 1, 0]])
        size = self.scale * np.array([width * self.stretch + abs(self.shear) * height, height])
        return cv2.warpAffine(gray, self.scale * matrix, np.ceil(size).astype(int))


def _create_line_kernel(angle: float) -> Pixels:
    """Return a line structuring element at `angle` radians."""
    kernel, radius = np.zeros((_SMEAR_LENGTH_PX, _SMEAR_LENGTH_PX), np.uint8), _SMEAR_LENGTH_PX // 2
    dx, dy = round(radius * np.cos(angle)), round(radius * np.sin(angle))
    cv2.line(kernel, (radius - dx, radius - dy), (radius + dx, radius + dy), 1)
    return kernel


def _simulate_fax(ink: Mask) -> Mask:
    scale_x, scale_y = (dpi / WORKING_DPI for dpi in FAX_DPI)
    gray = ink.view(np.uint8) * np.uint8(255)
    fax_mask = cv2.resize(gray, None, fx=scale_x, fy=scale_y, interpolation=cv2.INTER_AREA) > 110
    return cv2.resize(fax_mask.view(np.uint8) * np.uint8(255), gray.shape[::-1]) > 127
