"""Renders a scan's original pixels for display."""

import cv2
import numpy as np

from workbench.core.io.scan import Scan
from workbench.core.utils.arrays import Pixels
from workbench.core.utils.geometry import Box, PageTransform

# Sharp in a list at 200% display scale, and a few KB as JPEG.
_THUMBNAIL_SIZE_PX = 200


def render_region(
    scan: Scan, transform: PageTransform, box: Box | None = None, zoom: float = 1.0
) -> Pixels:
    """Render `box` (working pixels; None for the whole page) from the scan, at `zoom`."""
    box = box or Box(0, 0, transform.width, transform.height)
    output_size = max(1, round(box.width * zoom)), max(1, round(box.height * zoom))
    height, width = scan.pixels.shape[:2]
    source_box = transform.to_original_box(box).intersect(Box(0, 0, width, height))
    if source_box is None:
        return np.full(output_size[::-1], 255, np.uint8)
    pixels = scan.pixels[source_box.slices]
    # Downsample by area first: warping alone aliases, and drops thin strokes.
    scale = min(
        1.0,
        float(np.sqrt(output_size[0] * output_size[1] / (source_box.width * source_box.height))),
    )
    if scale < 0.75:
        reduced_size = (
            max(1, round(source_box.width * scale)),
            max(1, round(source_box.height * scale)),
        )
        pixels = cv2.resize(pixels, reduced_size, interpolation=cv2.INTER_AREA)
    scale_x, scale_y = source_box.width / pixels.shape[1], source_box.height / pixels.shape[0]
    to_original = _make_scale_matrix(
        scale_x, scale_y, source_box.x + scale_x / 2, source_box.y + scale_y / 2
    )
    to_output = _make_scale_matrix(zoom, zoom, -box.x * zoom - 0.5, -box.y * zoom - 0.5)
    matrix = to_output @ transform.matrix @ to_original
    return cv2.warpPerspective(pixels, matrix, output_size, borderValue=(255, 255, 255))


def _make_scale_matrix(
    scale_x: float, scale_y: float, offset_x: float, offset_y: float
) -> np.ndarray:
    return np.array([[scale_x, 0, offset_x], [0, scale_y, offset_y], [0, 0, 1]])


def render_thumbnail(scan: Scan, transform: PageTransform) -> bytes:
    """Return the upright page as a small JPEG."""
    pixels = render_page(scan, transform, _THUMBNAIL_SIZE_PX)
    return cv2.imencode(".jpg", _convert_to_bgr(pixels), [cv2.IMWRITE_JPEG_QUALITY, 80])[
        1
    ].tobytes()


def render_page(scan: Scan, transform: PageTransform, long_side_px: int) -> Pixels:
    """Render the upright page with `long_side_px` pixels on its longer side."""
    # Area interpolation is several times faster with an integer scale factor.
    height, width = scan.pixels.shape[:2]
    block_size = max(1, min(height, width, max(height, width) // (2 * long_side_px)))
    cropped = scan.pixels[: height - height % block_size, : width - width % block_size]
    downsampled = cv2.resize(
        cropped, (width // block_size, height // block_size), interpolation=cv2.INTER_AREA
    )
    downsampled_transform = PageTransform(
        transform.matrix @ _make_scale_matrix(block_size, block_size, 0, 0),
        transform.width,
        transform.height,
    )
    return render_region(
        Scan(downsampled),
        downsampled_transform,
        zoom=long_side_px / max(transform.width, transform.height),
    )


def encode_png(pixels: Pixels) -> bytes:
    return cv2.imencode(".png", _convert_to_bgr(pixels))[1].tobytes()


def _convert_to_bgr(pixels: Pixels) -> Pixels:
    return pixels if pixels.ndim == 2 else cv2.cvtColor(pixels, cv2.COLOR_RGB2BGR)
