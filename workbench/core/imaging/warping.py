"""Geometric transforms of a scan, with as few resampling steps as possible."""

import math
from dataclasses import dataclass

import cv2
import numpy as np

from workbench.core.errors import WorkbenchError
from workbench.core.imaging.background import downsample_2x, is_bilevel
from workbench.core.imaging.components import take_pixels
from workbench.core.utils.arrays import Array, Pixels
from workbench.core.utils.geometry import MAX_WORKING_PIXELS, PageTransform, Polygon

# A bilevel scan is blurred before upsampling to smooth its jagged edges.
_BILEVEL_BLUR_SIGMA_PX = 0.45
# Minimum area enclosed by a sheet's marked corners.
_MIN_SHEET_AREA_PX = 400
# OpenCV cannot warp a larger image.
_MAX_SIDE_PX = 32_000
# Slightly above 0.5, so that a tag such as 299.9994 dpi still allows halving.
_MAX_HALVING_SCALE = 0.501
_PIXEL_CENTER_OFFSET = np.array([[1, 0, 0.5], [0, 1, 0.5], [0, 0, 1]])


@dataclass(frozen=True, eq=False)
class WarpedImage:
    """A grey or RGB image with the 3 x 3 matrix that maps original coordinates to it."""

    pixels: Pixels
    matrix: Array

    @property
    def transform(self) -> PageTransform:
        return PageTransform(self.matrix, self.pixels.shape[1], self.pixels.shape[0])

    def compute_max_zoom(self, pixel_aspect: float) -> float:
        """Return the largest scale factor that keeps the working image within its limits."""
        height, width = self.pixels.shape[:2]
        area_limit = math.sqrt(MAX_WORKING_PIXELS / (width * height * pixel_aspect)) * 0.999
        return min(area_limit, _MAX_SIDE_PX / max(width, height * pixel_aspect))

    def rescale(self, scale_x: float, scale_y: float) -> WarpedImage:
        """Return the image resized by `scale_x` and `scale_y`."""
        height, width = self.pixels.shape[:2]
        size = max(4, round(width * scale_x)), max(4, round(height * scale_y))
        if size == (width, height):
            return self
        pixels = self.pixels
        downsampled_size = min(size[0], width), min(size[1], height)
        if downsampled_size != (width, height):
            pixels = cv2.resize(pixels, downsampled_size, interpolation=cv2.INTER_AREA)
        if downsampled_size != size:
            if is_bilevel(self.pixels):
                pixels = cv2.GaussianBlur(pixels, (3, 3), _BILEVEL_BLUR_SIGMA_PX)
            pixels = cv2.resize(pixels, size, interpolation=cv2.INTER_CUBIC)
        return WarpedImage(pixels, np.diag([size[0] / width, size[1] / height, 1]) @ self.matrix)

    def rescale_by_halving(self, scale_x: float, scale_y: float) -> WarpedImage:
        """Like `rescale`, but halving first, which is far faster and may drop an odd pixel."""
        if max(scale_x, scale_y) > _MAX_HALVING_SCALE or min(self.pixels.shape[:2]) < 8:
            return self.rescale(scale_x, scale_y)
        half = WarpedImage(downsample_2x(self.pixels), np.diag([0.5, 0.5, 1]) @ self.matrix)
        return half.rescale_by_halving(2 * scale_x, 2 * scale_y)

    def warp_to(self, transform: PageTransform, interpolation: int) -> Pixels:
        """Return the pixels warped to another `transform` of the same original, filled with 0."""
        matrix = (transform.matrix @ np.linalg.inv(self.matrix)).round(9)
        if np.count_nonzero(matrix) > 3 or matrix.min() < 0:
            size = transform.width, transform.height
            return cv2.warpAffine(
                self.pixels, _to_pixel_center_convention(matrix)[:2], size, flags=interpolation
            )
        pixels = cv2.resize(self.pixels, None, None, matrix[0, 0], matrix[1, 1], interpolation)
        pixels = pixels[: transform.height, : transform.width]
        padding = transform.height - pixels.shape[0], transform.width - pixels.shape[1]
        if not any(padding):
            return np.ascontiguousarray(pixels)
        return cv2.copyMakeBorder(pixels, 0, padding[0], 0, padding[1], cv2.BORDER_REPLICATE)

    def sample_in_transform(self, transform: PageTransform, x: Array, y: Array) -> Pixels:
        """Return the nearest values at pixels (`x`, `y`) of `transform`, without a full warp."""
        matrix = self.matrix @ np.linalg.inv(transform.matrix) @ _PIXEL_CENTER_OFFSET
        column, row = (
            (coefficient_x * x + coefficient_y * y + shift).astype(int).clip(0, side - 1)
            for (coefficient_x, coefficient_y, shift), side in zip(
                matrix[:2] / matrix[2, 2], self.pixels.shape[::-1], strict=True
            )
        )
        return take_pixels(self.pixels, column, row)

    def sample_at_original(self, points: Array) -> Array:
        """Return the nearest values at `points`, shape (n, 2) in original pixels."""
        x, y = self.transform.to_working(points).astype(int).T
        return self.pixels[y.clip(0, len(self.pixels) - 1), x.clip(0, self.pixels.shape[1] - 1)]

    def rotate(self, degrees: float) -> WarpedImage:
        """Return the image rotated clockwise by `degrees` on an expanded, zero-filled canvas."""
        if not degrees % 360:
            return self
        rotated_transform = PageTransform(np.eye(3), *self.pixels.shape[1::-1]).rotate(degrees)
        rotation, size = (
            rotated_transform.matrix,
            (rotated_transform.width, rotated_transform.height),
        )
        if not degrees % 90:
            rotate_codes = (cv2.ROTATE_90_CLOCKWISE, cv2.ROTATE_180, cv2.ROTATE_90_COUNTERCLOCKWISE)
            return WarpedImage(
                cv2.rotate(self.pixels, rotate_codes[int(degrees % 360) // 90 - 1]),
                rotation @ self.matrix,
            )
        if size[0] * size[1] > MAX_WORKING_PIXELS:
            raise WorkbenchError("The page is too large to rotate. Mark its four corners instead.")
        pixels = cv2.warpAffine(self.pixels, _to_pixel_center_convention(rotation)[:2], size)
        return WarpedImage(pixels, rotation @ self.matrix)

    def correct_perspective(self, corners: Polygon) -> WarpedImage:
        """Warp the quadrilateral `corners` to a rectangle with about the same pixel count."""
        points = self.transform.to_working(corners).astype(np.float32)
        offsets = points - points.mean(axis=0)
        points = points[np.argsort(np.arctan2(offsets[:, 1], offsets[:, 0]))]
        height, width = self.pixels.shape[:2]
        is_convex_quad = len(points) == 4 and cv2.isContourConvex(points)
        if (
            not is_convex_quad
            or not _MIN_SHEET_AREA_PX < cv2.contourArea(points) < 3 * width * height
        ):
            raise WorkbenchError("Mark the four corners of the sheet.")
        sides = np.roll(points, -1, axis=0) - points
        top_index = int((sides[:, 0] / np.linalg.norm(sides, axis=1)).argmax())
        points, lengths = (
            np.roll(points, -top_index, 0),
            np.roll(np.linalg.norm(sides, axis=1), -top_index),
        )
        output_width, output_height = (
            round(min(lengths[axis::2].mean(), 2 * max(width, height))) + 1 for axis in (0, 1)
        )
        target_corners = np.array(
            [(0, 0), (output_width, 0), (output_width, output_height), (0, output_height)],
            np.float32,
        )
        homography = cv2.getPerspectiveTransform(points, target_corners)
        pixels = cv2.warpPerspective(
            self.pixels,
            _to_pixel_center_convention(homography),
            (output_width, output_height),
            borderMode=cv2.BORDER_REPLICATE,
        )
        return WarpedImage(pixels, homography @ self.matrix)


def _to_pixel_center_convention(matrix: Array) -> Array:
    """Convert `matrix` to OpenCV's convention, in which integers are pixel centres."""
    return np.linalg.inv(_PIXEL_CENTER_OFFSET) @ matrix @ _PIXEL_CENTER_OFFSET
