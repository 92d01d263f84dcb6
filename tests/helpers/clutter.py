"""Synthetic paper and scanner artefacts for a clean grey page at 300 dpi.

None of them displaces the handwriting.
"""

import cv2
import numpy as np
from matplotlib import font_manager
from PIL import Image, ImageDraw, ImageFont

from workbench.core.io.scan import Scan

FORM_TEXT = (
    "Statement of witness under section 9",
    "Please write clearly in the space below, and sign each page.",
    "Anything that you state here may be given in evidence.",
)


def overprint_mask(page, mask, darkness=0.8):
    """Darken `page` by `mask` (0 to 255), scaled by `darkness`."""
    opacity = cv2.GaussianBlur(mask, (0, 0), 0.7) * np.float32(darkness / 255)
    return (page * (1 - opacity)).astype(np.uint8)


def draw_rules(shape, pitch=94, thickness=3, bend=0.0, tilt=0.004):
    y, x = np.indices(shape, np.float32)
    y += tilt * x + bend * (x / shape[1] - 0.3) ** 2 * (0.5 + y / shape[0])
    distance = np.abs((y + 17) % pitch - pitch / 2)
    return ((thickness / 2 + 0.5 - distance).clip(0, 1) * 255).astype(np.uint8)


def draw_grid(shape, pitch=59, thickness=2, combine=np.maximum):
    return combine(draw_rules(shape, pitch, thickness), draw_rules(shape[::-1], pitch, thickness).T)


def draw_dashes(shape, on, off, thickness):
    return draw_rules(shape, thickness=thickness) * (np.arange(shape[1]) % (on + off) < on)


def draw_machine_print(shape, lines=FORM_TEXT, font="DejaVu Serif", size=42, top=30):
    mask = Image.new("L", shape[::-1])
    image_font = ImageFont.truetype(font_manager.findfont(font), size)
    ImageDraw.Draw(mask).multiline_text(
        (80, top), "\n".join(lines), 255, image_font, spacing=size // 2
    )
    return np.array(mask)


def draw_boxes(shape, cell_width=70):
    """Draw checkboxes, and a comb field with one cell per character."""
    mask = np.zeros(shape, np.uint8)
    for left in range(100, 900, 200):
        cv2.rectangle(mask, (left, 40), (left + 45, 85), 255, 2)
    for left in range(100, 900, cell_width):
        cv2.rectangle(mask, (left, 130), (left + cell_width, 220), 255, 2)
    return mask


def draw_streaks(shape):
    """Draw the vertical streaks caused by dirt in a fax machine or document feeder."""
    mask = np.zeros(shape, np.uint8)
    for fraction, width in ((0.21, 2), (0.5, 4), (0.507, 2), (0.8, 8)):
        mask[:, int(fraction * shape[1]) :][:, :width] = 255
    return mask


def draw_specks(shape, fraction=0.0008):
    seeds = np.random.default_rng(0).random(shape, np.float32) < fraction
    return cv2.dilate(seeds * np.uint8(255), np.ones((3, 3)))


def draw_punch_holes(shape):
    mask = np.zeros(shape, np.uint8)
    for x in (shape[1] // 3, 2 * shape[1] // 3):
        cv2.circle(mask, (x, 100), 35, 255, -1)
    return mask


def add_shadow(page):
    y, x = np.indices(page.shape, np.float32)
    edge = np.tanh((x + 0.4 * y - 0.6 * page.shape[1]) / 25)
    return (page * (0.7 - 0.22 * edge)).astype(np.uint8)


def simulate_pencil(page):
    noise = np.random.default_rng(0).uniform(0.3, 0.55, page.shape)
    return (240 - (255 - page) * noise).astype(np.uint8)


def simulate_fax(page, vertical_dpi=196, threshold=170):
    resampled = cv2.resize(
        page, None, fx=204 / 300, fy=vertical_dpi / 300, interpolation=cv2.INTER_AREA
    )
    noise = np.random.default_rng(0).normal(0, 8, resampled.shape)
    return Scan((resampled + noise > threshold) * np.uint8(255), (204, vertical_dpi))


def add_header_space(page):
    """Return `page` with 300 blank rows added at the top, for a form's header."""
    return cv2.copyMakeBorder(page, 300, 0, 0, 0, cv2.BORDER_CONSTANT, value=int(np.median(page)))


def _create_generator(draw_mask, darkness=0.8, **options):
    return lambda page: overprint_mask(page, draw_mask(page.shape, **options), darkness)


CLUTTER_GENERATORS = {
    "pale rules": _create_generator(draw_rules, 0.3),
    "black rules": _create_generator(draw_rules, 0.9),
    "thick rules": _create_generator(draw_rules, 0.9, thickness=6),
    "curved rules": _create_generator(draw_rules, 0.5, bend=120),
    "pale graph paper": _create_generator(draw_grid, 0.35),
    "black graph paper": _create_generator(draw_grid, 0.9),
    "millimetre paper": _create_generator(draw_grid, 0.25, pitch=11.8, thickness=1.2),
    "dot grid": _create_generator(draw_grid, 0.6, thickness=5, combine=np.minimum),
    "dashed lines": _create_generator(draw_dashes, on=24, off=14, thickness=3),
    "dotted lines": _create_generator(draw_dashes, on=5, off=9, thickness=5),
    "serif print": _create_generator(draw_machine_print),
    "sans-serif print": _create_generator(draw_machine_print, font="DejaVu Sans", size=34),
    "boxes": _create_generator(draw_boxes),
    "streaks": _create_generator(draw_streaks, 0.9),
    "specks": _create_generator(draw_specks, 0.9),
    "punch holes": _create_generator(draw_punch_holes, 0.9),
    "show-through": lambda page: overprint_mask(
        page, cv2.blur(255 - page[::-1, ::-1], (5, 5)), 0.25
    ),
    "shadow": add_shadow,
    "pencil": simulate_pencil,
    "halftone": lambda page: np.array(Image.fromarray(page // 8 * 7).convert("1").convert("L")),
}
FAX_CLUTTER_KINDS = (
    "pale rules",
    "black rules",
    "pale graph paper",
    "sans-serif print",
    "streaks",
    "specks",
)
CLUTTER_KINDS = (*CLUTTER_GENERATORS, *(f"fax of {kind}" for kind in FAX_CLUTTER_KINDS))


def add_clutter(page, kind):
    pixels = CLUTTER_GENERATORS[kind.removeprefix("fax of ")](page)
    return (
        simulate_fax(pixels, threshold=190)
        if kind.startswith("fax of ")
        else Scan(pixels, (300, 300))
    )


def compute_ink_error_rates(clean_page, page):
    """Return the spurious and the missing ink of `page`, as fractions of that of `clean_page`."""
    expected_ink, detected_ink = (
        _warp_ink_to_original(analysed_page, clean_page.scan.pixels.shape)
        for analysed_page in (clean_page, page)
    )
    kernel = np.ones((5, 5))
    false_positive_count = (detected_ink > cv2.dilate(expected_ink, kernel)).sum()
    false_negative_count = (expected_ink > cv2.dilate(detected_ink, kernel)).sum()
    return false_positive_count / expected_ink.sum(), false_negative_count / expected_ink.sum()


def _warp_ink_to_original(page, shape):
    scale_matrix = np.diag([*np.divide(shape, page.scan.pixels.shape)[::-1], 1])
    inverse_matrix = scale_matrix @ np.linalg.inv(page.ink.transform.matrix)
    ink = page.ink.handwriting_mask.view(np.uint8)
    return cv2.warpPerspective(ink, inverse_matrix, shape[::-1], flags=cv2.INTER_NEAREST)
